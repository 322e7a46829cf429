# The manual pages. Those in docs/man/*.[157] are written in roff; the rest come from the headers' comments and from
# Markdown, by make_man_pages.awk.

find_program(DAPL_AWK NAMES awk mawk gawk REQUIRED NO_CMAKE_FIND_ROOT_PATH)
set(generator ${CMAKE_CURRENT_LIST_DIR}/make_man_pages.awk)
set(man_folder ${PROJECT_BINARY_DIR}/man)

file(GLOB man_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} dat_registry/include/dat2/*.h)
list(APPEND man_sources common/util/provider_interface.hpp)
set(man_arguments ${man_sources})

macro(dapl_man_page page source summary)
  list(APPEND man_sources ${source})
  list(APPEND man_arguments page=${page} "summary=${summary}" ${source})
endmacro()
dapl_man_page(dapltest.1 docs/dapltest.md "test a uDAPL provider and the path between two hosts")
dapl_man_page(dat.7 docs/api.md "the uDAPL API: objects, states, events and errors")
dapl_man_page(fi_dapl.7 docs/man/fi_dapl.md "the libfabric provider over uDAPL")

add_custom_command(OUTPUT ${man_folder}.stamp DEPENDS ${generator} ${man_sources}
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${man_folder}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${man_folder}/man1 ${man_folder}/man3 ${man_folder}/man7
  COMMAND ${DAPL_AWK} -v folder=${man_folder} -v version=${PROJECT_VERSION} -f ${generator} ${man_arguments}
  COMMAND ${CMAKE_COMMAND} -E touch ${man_folder}.stamp
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMENT "Writing the manual pages" VERBATIM)
add_custom_target(dapl_man_pages ALL DEPENDS ${man_folder}.stamp)

install(DIRECTORY ${man_folder}/ DESTINATION ${CMAKE_INSTALL_MANDIR})
foreach(section 1 5 7)
  install(DIRECTORY docs/man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section} FILES_MATCHING PATTERN *.${section})
endforeach()
