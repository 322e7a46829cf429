# What only ucm has: its state machine on a simulated network, and its queue pair in the guest.

if(DAPL_SANITIZE STREQUAL thread)  # The first has one thread, and that build has no guest.
  return()
endif()

add_library(ucm_simulation STATIC consumer.cpp network.cpp)
target_include_directories(ucm_simulation PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(ucm_simulation PUBLIC dapl_ucm dapl_cm)

dapl_test_program(ucm_protocol_test LIBRARIES ucm_simulation SOURCES handshake_test.cpp message_test.cpp schedule_test.cpp)
set(schedules)
if(DAPL_SOAK)
  set(schedules DAPL_TEST_SCHEDULES=200000)
endif()
dapl_add_test(ucm.protocol TIMEOUT 300 COMMAND ucm_protocol_test --durations yes ENVIRONMENT ${schedules})

dapl_test_program(ucm_guest_test LIBRARIES interop_fixture SOURCES queue_pair_test.cpp)
set(environment DAT_OVERRIDE=${CMAKE_CURRENT_SOURCE_DIR}/dat.conf DAPL_TEST_TARGET=ucm)
if(DAPL_SANITIZE)
  dapl_add_test(ucm.verbs GUEST TIMEOUT 300 COMMAND ucm_guest_test ENVIRONMENT ${environment})
else()
  target_sources(ucm_guest_test PRIVATE programs_test.cpp ../dapltest/harness.cpp)
  add_dependencies(ucm_guest_test adapter_profile dapltest datinfo)
  dapl_add_test(ucm.verbs GUEST TIMEOUT 300 FIXTURES reference
    COMMAND ucm_guest_test --durations yes ENVIRONMENT ${environment})
endif()
