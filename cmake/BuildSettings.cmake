# Compiler settings, the layout of the build tree, and how our shared libraries are linked.

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wconversion $<$<BOOL:${DAPL_WERROR}>:-Werror>)

# The libraries share one folder, as when installed, because libdat2 looks for providers beside itself.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# An installed tree works wherever it stands, with no environment variable set.
file(RELATIVE_PATH dapl_bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set(CMAKE_INSTALL_RPATH "$ORIGIN/${dapl_bin_to_lib}")

find_package(Threads REQUIRED)

# One message passes through many small files, so the providers are optimised as a whole.
include(CheckIPOSupported)
check_ipo_supported(RESULT dapl_can_optimise_whole LANGUAGES CXX)
function(dapl_optimise_as_a_whole)
  set_target_properties(${ARGN} PROPERTIES INTERPROCEDURAL_OPTIMIZATION_RELEASE ${dapl_can_optimise_whole})
  # A post's narrow stores are read back at once, and packing them into vectors only adds instructions.
  foreach(target IN LISTS ARGN)
    target_compile_options(${target} PRIVATE -fno-tree-slp-vectorize)
  endforeach()
endfunction()

# Gives each installed target its own copy of what it uses of libstdc++, since a program or its environment may bring
# an older one. The copy is hidden. libgcc_s stays shared: pthread_cancel unwinds with that one.
# A sanitizer must intercept calls into libstdc++, so its build keeps the shared one.
function(dapl_link_own_runtime target)
  if(NOT DAPL_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ LINKER:--exclude-libs,libstdc++.a LINKER:--gc-sections)
  endif()
endfunction()

# Makes `target` an installed library of ABI 2 that exports only what `version_script` lists.
# It is never unloaded, since its threads and handles may outlive a dlclose. Further arguments go to install().
function(dapl_shared_library target version_script)
  set(script ${CMAKE_CURRENT_SOURCE_DIR}/${version_script})
  # The installed search path from the start: otherwise CMake pads it with colons, which mean the current folder.
  set_target_properties(${target} PROPERTIES
    VERSION 2.0.0 SOVERSION 2 INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON LINK_DEPENDS ${script})
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${script} LINKER:-z,nodelete LINKER:--as-needed)
  dapl_link_own_runtime(${target})
  install(TARGETS ${target} ${ARGN} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()
