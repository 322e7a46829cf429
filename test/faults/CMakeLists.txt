# The guarantees of docs/guarantees.md. Tags and targets mean what they do in the conformance suite, and:
#   [tcp]    needs only one run on the software device
#   [guest]  needs the guest, whatever the device: another user, or a clock to set
#   [users]  needs root, and user namespaces, which the guest's chroot forbids

add_executable(faults_plugin_host plugin_host.cpp)
target_link_libraries(faults_plugin_host PRIVATE dat_headers ${CMAKE_DL_LIBS})

dapl_test_program(faults_test LIBRARIES interop_fixture dapl_status SOURCES
  attempt.cpp harness.cpp heap.cpp preemption_injector.cpp
  bias_test.cpp death_test.cpp fork_test.cpp load_test.cpp partition_test.cpp shortage_test.cpp site_test.cpp
  delivery_test.cpp host_process_test.cpp revocation_test.cpp rogue_peer_test.cpp status_test.cpp wake_test.cpp)
target_link_options(faults_test PRIVATE  # See fork_test.cpp.
  LINKER:--export-dynamic-symbol=ibv_fork_init LINKER:--export-dynamic-symbol=ibv_is_fork_initialized)
add_dependencies(faults_test faults_plugin_host)

set(environment DAT_OVERRIDE=${CMAKE_CURRENT_SOURCE_DIR}/dat.conf)
set(host_seconds 300)
set(guest_seconds 900)
if(DAPL_SOAK)
  list(APPEND environment DAPL_TEST_SOAK=1)
  set(host_seconds 3600)
  set(guest_seconds 28800)
endif()

foreach(link auto ring tcp)
  set(cases "~[verbs]~[cma]~[guest]~[revocation]~[users]")
  if(NOT link STREQUAL tcp)
    string(APPEND cases "~[tcp]")
  endif()
  dapl_add_test(faults.soft.${link} ISOLATED TIMEOUT ${host_seconds} COMMAND faults_test --durations yes ${cases}
    ENVIRONMENT ${environment} DAPL_TEST_TARGET=soft DAPL_SOFT_LINK=${link})
endforeach()
dapl_add_test(faults.revocation COMMAND faults_test --durations yes [revocation]
  ENVIRONMENT ${environment} DAPL_TEST_TARGET=soft DAPL_SOFT_LINK=auto)
if(NOT DAPL_SANITIZE)  # The other user could not write a report.
  dapl_add_test(faults.users COMMAND faults_test [users] ENVIRONMENT ${environment})
endif()
dapl_add_test(faults.verbs GUEST TIMEOUT ${guest_seconds} ENVIRONMENT ${environment}
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/on-verbs $<TARGET_FILE:faults_test> --durations yes)

# A short run on ucm has only the cases in which the connection manager matters most.
set(unsuited ~[soft]~[scm]~[cma]~[idle_death])
set(cases [death]${unsuited},[fork]${unsuited},[load]${unsuited})
if(DAPL_SOAK)
  set(cases ${unsuited})
endif()
dapl_add_test(faults.verbs.ucm GUEST TIMEOUT ${guest_seconds} COMMAND faults_test --durations yes ${cases}
  ENVIRONMENT ${environment} DAPL_TEST_TARGET=ucm)
