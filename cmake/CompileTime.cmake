# Most of the time that a file takes to compile or to lint goes into the same system headers. So files are
# compiled a folder at a time, and the tests get those headers precompiled.

set(dapl_standard_headers
  <algorithm> <array> <atomic> <bit> <charconv> <chrono> <condition_variable> <cstring> <deque> <filesystem>
  <functional> <map> <memory> <mutex> <optional> <span> <stdexcept> <string> <system_error> <thread> <utility>
  <variant> <vector>)

add_custom_target(precompiled_headers)

# Declares `headers`, a target that holds the named headers compiled. Its users must have its options.
function(dapl_precompile headers)
  file(CONFIGURE OUTPUT ${headers}.cpp CONTENT "")
  add_library(${headers} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${headers}.cpp)
  target_precompile_headers(${headers} PRIVATE ${ARGN})
  add_dependencies(precompiled_headers ${headers})
endfunction()

function(dapl_use_precompiled target headers)
  target_precompile_headers(${target} REUSE_FROM ${headers})
  target_compile_options(${target} PRIVATE -fPIC)  # As the headers were, although it be a program.
endfunction()

# Sets `result` to the targets in and below `folder` that have C++ sources.
function(dapl_cxx_targets result folder)
  set(found)
  get_directory_property(targets DIRECTORY ${folder} BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(sources ${target} SOURCES)
    if(sources MATCHES "\\.cpp$")
      list(APPEND found ${target})
    endif()
  endforeach()
  get_directory_property(below DIRECTORY ${folder} SUBDIRECTORIES)
  foreach(subfolder IN LISTS below)
    dapl_cxx_targets(more ${subfolder})
    list(APPEND found ${more})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Gives the standard headers to each C++ target in and below `folder` that has no others.
function(dapl_use_standard_headers folder)
  dapl_cxx_targets(targets ${folder})
  foreach(target IN LISTS targets)
    get_target_property(own ${target} PRECOMPILE_HEADERS)
    get_target_property(reused ${target} PRECOMPILE_HEADERS_REUSE_FROM)
    if(NOT own AND NOT reused)
      dapl_use_precompiled(${target} standard_headers)
    endif()
  endforeach()
endfunction()

# For each target, compiles the sources of one folder as one; a layer's subfolders count as one.
function(dapl_compile_by_folder)
  dapl_cxx_targets(targets .)
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_target_property(home ${target} SOURCE_DIR)
    get_target_property(is_layer ${target} DAPL_IS_LAYER)
    get_target_property(sources ${target} SOURCES)
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home})
      cmake_path(GET source PARENT_PATH folder)
      if(is_layer)
        set(folder ${home})
      endif()
      file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${folder})
      string(MAKE_C_IDENTIFIER "${folder}" group)
      set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${group})
    endforeach()
    # Its sources are included, and GCC then takes each for a header.
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
  endforeach()
endfunction()

dapl_precompile(standard_headers ${dapl_standard_headers})
