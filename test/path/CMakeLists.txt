# The lookup of paths at the InfiniBand subnet administrator. See docs/configuration.md.

dapl_test_program(path_test LIBRARIES dapl_sa interop_fixture SOURCES
  fake_sa.cpp lookup_test.cpp ${PROJECT_SOURCE_DIR}/dapl/verbs/path_settings.cpp)
target_link_options(path_test PRIVATE  # These interpose on the libraries' functions, for the provider too.
  "LINKER:--export-dynamic-symbol=umad_*" "LINKER:--export-dynamic-symbol=ibv_*")
dapl_add_test(path.lookup COMMAND path_test [lookup])
if(DAPL_SANITIZE)
  return()
endif()

target_sources(path_test PRIVATE guest_test.cpp simulator_test.cpp)
add_dependencies(path_test datinfo)
dapl_add_test(path.verbs GUEST TIMEOUT 300 COMMAND path_test --durations yes [guest]
  ENVIRONMENT DAT_OVERRIDE=${CMAKE_CURRENT_SOURCE_DIR}/dat.conf)

# The fixture downloads opensm, which the test could not do in its namespace. opensm is unpacked and never
# installed, since its package would start it on a real fabric.
set(with_simulator ${CMAKE_CURRENT_SOURCE_DIR}/with-simulator ${PROJECT_BINARY_DIR}/test/opensm)
dapl_add_test(fixture.opensm TIMEOUT 300 COMMAND ${with_simulator} true)
set_tests_properties(fixture.opensm PROPERTIES FIXTURES_SETUP opensm)
dapl_add_test(path.simulator ISOLATED FIXTURES opensm
  COMMAND ${with_simulator} $<TARGET_FILE:path_test> --durations yes [simulator])
