# datinfo, and the lines that the libraries log. Tags and targets mean what they do in the conformance suite.

add_library(faulty_provider MODULE faulty_provider.cpp)
target_link_libraries(faulty_provider PRIVATE dat_headers ${CMAKE_DL_LIBS})

dapl_test_program(datinfo_test LIBRARIES datinfo_parts interop_fixture
  SOURCES check_test.cpp comparison_test.cpp connections_test.cpp hardware_test.cpp library_test.cpp port_choice_test.cpp
  processes_test.cpp program_test.cpp)
add_dependencies(datinfo_test datinfo dapltest adapter_profile faulty_provider)
target_compile_definitions(datinfo_test PRIVATE FAULTY_PROVIDER="$<TARGET_FILE:faulty_provider>")
if(NOT DAPL_LINT)
  set_target_properties(datinfo_test PROPERTIES UNITY_BUILD ON)
endif()

set(conf DAT_OVERRIDE=${CMAKE_CURRENT_SOURCE_DIR}/dat.conf)
dapl_add_test(datinfo.host ISOLATED COMMAND datinfo_test "~[verbs]~[users]" ENVIRONMENT ${conf})
if(NOT DAPL_SANITIZE)  # The other user could not write a report.
  dapl_add_test(datinfo.users ISOLATED COMMAND datinfo_test [users] ENVIRONMENT ${conf})
endif()
dapl_add_test(datinfo.verbs GUEST TIMEOUT 300 ENVIRONMENT ${conf}
  COMMAND ${PROJECT_SOURCE_DIR}/test/faults/on-verbs $<TARGET_FILE:datinfo_test> --durations yes)
dapl_add_test(datinfo.verbs.ucm GUEST COMMAND datinfo_test [pid]~[soft] ENVIRONMENT ${conf} DAPL_TEST_TARGET=ucm)
