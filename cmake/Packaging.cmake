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

# One package holds all that is installed. It goes under /usr, whatever prefix the build has.
find_program(DAPL_DPKG dpkg)
find_program(DAPL_RPMBUILD rpmbuild)
set(CPACK_GENERATOR)
if(DAPL_DPKG)
  list(APPEND CPACK_GENERATOR DEB)
endif()
if(DAPL_RPMBUILD)
  list(APPEND CPACK_GENERATOR RPM)
endif()

set(CPACK_PACKAGE_VENDOR "The dapl project")
set(CPACK_PACKAGE_CONTACT ${CPACK_PACKAGE_VENDOR})
set(CPACK_PACKAGE_DESCRIPTION "The libdat2 registry, its scm, cma and ucm providers, their headers and tools. It replaces\n\
OFA DAPL under unchanged programs. Its software device needs no RDMA hardware.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_SOURCE_IGNORE_FILES /\\.git/ /\\.cache/ ^${PROJECT_SOURCE_DIR}/build ^${PROJECT_BINARY_DIR}/)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)

set(ofa_version 2.1.10)  # The release of OFA DAPL whose ABI this has.
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_CONFLICTS "libdapl2, libdapl-dev, dapl2-utils")
set(CPACK_DEBIAN_PACKAGE_REPLACES ${CPACK_DEBIAN_PACKAGE_CONFLICTS})
string(REGEX REPLACE "[^, ]+" "\\0 (= ${ofa_version})" CPACK_DEBIAN_PACKAGE_PROVIDES ${CPACK_DEBIAN_PACKAGE_CONFLICTS})
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ibverbs-providers)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)  # Which also has ldconfig run.
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
file(CONFIGURE OUTPUT debian/conffiles CONTENT "/etc/dat.conf\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/debian/conffiles)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE BSD-2-Clause)
set(CPACK_RPM_PACKAGE_DESCRIPTION ${CPACK_PACKAGE_DESCRIPTION})
set(CPACK_RPM_PACKAGE_EPOCH 1)  # OFA DAPL's package has the same name, and a higher version.
set(CPACK_RPM_PACKAGE_OBSOLETES "dapl-devel < 3, dapl-static < 3, dapl-utils < 3")
set(CPACK_RPM_PACKAGE_PROVIDES "dapl-devel = 1:${PROJECT_VERSION}, dapl-utils = 1:${PROJECT_VERSION}")
set(CPACK_RPM_PACKAGE_RELOCATABLE OFF)
set(CPACK_RPM_USER_FILELIST "%config(noreplace) /etc/dat.conf")
# Folders that are the system's.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
  ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_LIBDIR}/cmake ${CMAKE_INSTALL_LIBDIR}/pkgconfig
  ${CMAKE_INSTALL_MANDIR} ${CMAKE_INSTALL_MANDIR}/man1 ${CMAKE_INSTALL_MANDIR}/man3
  ${CMAKE_INSTALL_MANDIR}/man5 ${CMAKE_INSTALL_MANDIR}/man7)
list(TRANSFORM CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION PREPEND /usr/)

include(CPack)
