# One suite over the public API, run on every device and connection manager.

add_library(dat_fixture STATIC
  fixture/child.cpp fixture/connection.cpp fixture/datagram.cpp fixture/endpoint.cpp fixture/features.cpp
  fixture/inspection.cpp fixture/objects.cpp fixture/results.cpp fixture/target.cpp fixture/waiting.cpp)
target_include_directories(dat_fixture PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(dat_fixture PUBLIC dat2 dat_headers dapl_util Threads::Threads)
add_dependencies(dat_fixture daploscm daplofa daploucm)  # Loaded at run time.

add_executable(conformance_cases cases.cpp)
target_link_libraries(conformance_cases PRIVATE dat_fixture)

dapl_test_program(conformance_test LIBRARIES dat_fixture SOURCES
  adapter_test.cpp attribute_test.cpp connect_test.cpp counters_test.cpp scale_test.cpp datagram_test.cpp
  direct_copy_test.cpp disconnect_test.cpp endpoint_test.cpp event_test.cpp extension_test.cpp
  failure_report_test.cpp memory_test.cpp modify_test.cpp mpi_test.cpp notification_test.cpp one_sided_test.cpp
  process_test.cpp protection_test.cpp request_test.cpp service_point_test.cpp srq_lifetime_test.cpp
  srq_test.cpp soft_device_test.cpp transfer_test.cpp waiter_test.cpp window_lifetime_test.cpp window_test.cpp
  many_connections_test.cpp rendezvous_test.cpp work_queue_test.cpp)

target_sources(conformance_test PRIVATE
  arguments/call.cpp arguments/endpoints_test.cpp arguments/objects_test.cpp arguments/registry_test.cpp
  arguments/sample_objects.cpp arguments/states_test.cpp arguments/transfers_test.cpp capability_test.cpp limits_test.cpp
  model/endpoint_model.cpp model/endpoint_steps.cpp model/evd_model.cpp model/evd_steps.cpp model/random_walk.cpp
  model_test.cpp)
include(coverage/wrap.cmake)
dapl_record_calls(conformance_test)

# Each run must see every exported function succeed and fail.
set(conf DAT_OVERRIDE=${CMAKE_CURRENT_SOURCE_DIR}/dat.conf DAPL_TEST_COVERAGE=1)
set(links auto ring tcp)
if(DAPL_SANITIZE AND NOT DAPL_SOAK)  # For time. The fault and traffic tests still run on the rings alone there.
  list(REMOVE_ITEM links ring)
endif()
foreach(link IN LISTS links)
  dapl_add_test(conformance.soft.${link} TIMEOUT 240
    COMMAND conformance_test --durations yes "~[verbs]~[cma]"
    ENVIRONMENT ${conf} DAPL_TEST_TARGET=soft DAPL_SOFT_LINK=${link})
endforeach()
dapl_add_test(conformance.verbs.scm GUEST TIMEOUT 480
  COMMAND conformance_test --durations yes "~[soft]~[cma]" ENVIRONMENT ${conf} DAPL_TEST_TARGET=scm)
dapl_add_test(conformance.verbs.cma GUEST TIMEOUT 480
  COMMAND conformance_test --durations yes "~[soft]~[scm]~[datagram]" ENVIRONMENT ${conf} DAPL_TEST_TARGET=cma)

# ucm's data path is scm's, so a short run has only the cases on connections.
set(unsuited ~[soft]~[scm]~[cma]~[csp]~[idle_death])
if(DAPL_SOAK)
  set(cases ${unsuited})
else()
  set(cases [connect] [disconnect] [psp] [datagram])
  list(TRANSFORM cases APPEND ${unsuited})
  list(JOIN cases , cases)
  list(REMOVE_ITEM conf DAPL_TEST_COVERAGE=1)
endif()
dapl_add_test(conformance.verbs.ucm GUEST TIMEOUT 480
  COMMAND conformance_test --durations yes ${cases} ENVIRONMENT ${conf} DAPL_TEST_TARGET=ucm)
