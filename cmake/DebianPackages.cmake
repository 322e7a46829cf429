# cpack runs this once it has staged the install. debhelper splits that as the folder debian/ says.

set(output ${CPACK_TOPLEVEL_DIRECTORY}/debhelper)
set(top ${output}/dapl)
file(REMOVE_RECURSE ${output})
file(COPY ${CMAKE_CURRENT_LIST_DIR}/debian ${CMAKE_CURRENT_LIST_DIR}/../CHANGELOG.md DESTINATION ${top})
file(RENAME ${CPACK_TEMPORARY_DIRECTORY} ${top}/debian/tmp)

file(STRINGS ${top}/debian/changelog newest_entry LIMIT_COUNT 1)
if(NOT newest_entry MATCHES ":${CPACK_PACKAGE_VERSION}-")
  message(FATAL_ERROR "cmake/debian/changelog must begin with an entry for ${CPACK_PACKAGE_VERSION}.")
endif()

execute_process(COMMAND dpkg-architecture --host-type ${CPACK_DAPL_MULTIARCH} --force --command debian/rules binary
  WORKING_DIRECTORY ${top} COMMAND_ERROR_IS_FATAL ANY)
file(GLOB CPACK_EXTERNAL_BUILT_PACKAGES ${output}/*.deb)
