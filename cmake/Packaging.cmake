# What other projects and package managers need: the CMake package, dat2.pc, the manual, and cpack's settings.
# None of it holds the prefix, so an installed tree can be moved. See docs/install.md.

include(CMakePackageConfigHelpers)

# dapl::dat2 in a project that includes this one. Nothing links the providers, yet nothing runs without them.
add_library(dat2_with_providers INTERFACE)
target_link_libraries(dat2_with_providers INTERFACE dat2)
add_dependencies(dat2_with_providers daploscm daplofa daploucm)
add_library(dapl::dat2 ALIAS dat2_with_providers)

set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/dapl)
install(TARGETS dat_headers EXPORT dapl INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT dapl NAMESPACE dapl:: FILE daplTargets.cmake DESTINATION ${cmake_folder})
write_basic_package_version_file(daplConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/daplConfig.cmake ${PROJECT_BINARY_DIR}/daplConfigVersion.cmake DESTINATION ${cmake_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/dat2.pc.in dat2.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dat2.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

include(cmake/Manual.cmake)
set(doc_folder ${CMAKE_INSTALL_DATAROOTDIR}/doc/dapl)
install(DIRECTORY docs DESTINATION ${doc_folder} REGEX "/man/.*\\.[157]$" EXCLUDE)
install(FILES README.md LICENSE DESTINATION ${doc_folder})

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# cpack stages the install, and hands it to debhelper: its own generator knows too little of Debian's policy.
# RPMs come from rpm/dapl.spec.
set(CPACK_GENERATOR External)
set(CPACK_EXTERNAL_ENABLE_STAGING ON)
set(CPACK_EXTERNAL_PACKAGE_SCRIPT ${CMAKE_CURRENT_LIST_DIR}/DebianPackages.cmake)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/CPackGenerators.cmake)
set(CPACK_DAPL_LIBDIR ${CMAKE_INSTALL_LIBDIR})
set(CPACK_DAPL_MULTIARCH ${CMAKE_LIBRARY_ARCHITECTURE})
set(CPACK_SOURCE_IGNORE_FILES /\\.git/ /\\.cache/ ^${PROJECT_SOURCE_DIR}/build ^${PROJECT_BINARY_DIR}/)
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
