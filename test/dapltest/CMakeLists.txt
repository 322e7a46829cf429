dapl_test_program(dapltest_parts_test
  SOURCES command_line_test.cpp credits_test.cpp messages_test.cpp pattern_test.cpp report_test.cpp
  LIBRARIES dapltest_parts)
dapl_add_test(dapltest.parts COMMAND dapltest_parts_test)

# These tests run the installed program on its default qualifiers, so each has its own network namespace.
find_package(nlohmann_json REQUIRED)
dapl_test_program(dapltest_program_test
  SOURCES bad_input_test.cpp devices_test.cpp harness.cpp many_clients_test.cpp misbehaving_peer_test.cpp
          json_test.cpp performance_test.cpp reference_test.cpp terminal_test.cpp
  LIBRARIES dapltest_parts nlohmann_json::nlohmann_json)
add_dependencies(dapltest_program_test daploscm)
if(NOT DAPL_SANITIZE)  # For the cases in the guest.
  add_dependencies(dapltest_program_test adapter_profile)
endif()

foreach(tag local two_hosts bad_input many_clients misbehaving json terminal)
  dapl_add_test(dapltest.${tag} COMMAND dapltest_program_test [${tag}] ISOLATED TIMEOUT 300 FIXTURES prefix
    ENVIRONMENT DAT_OVERRIDE=${PROJECT_SOURCE_DIR}/dat.conf)  # For the peers inside the test program.
endforeach()

foreach(entry scm cma)
  dapl_add_test(dapltest.${entry} COMMAND dapltest_program_test [${entry}] GUEST TIMEOUT 600 FIXTURES prefix)
  dapl_add_test(dapltest.${entry}.reference COMMAND dapltest_program_test [reference_${entry}] GUEST TIMEOUT 600
    FIXTURES prefix reference)
endforeach()
