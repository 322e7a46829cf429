# What AddressSanitizer's build always runs in the guest. `ctest -C whole` adds the guest's ordinary tests.

dapl_add_test(sanitizer.guest_canary TIMEOUT 270 FIXTURES guest_image
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/sanitizer-canary $<TARGET_FILE:sanitizer_canary> ${dapl_canary_faults}
    -- ${CMAKE_CURRENT_SOURCE_DIR}/run --seconds 240 ${dapl_guest_watcher} 180)
set_tests_properties(sanitizer.guest_canary PROPERTIES LABELS guest PROCESSORS 2)

# Connections: there the managers differ, and objects end under traffic.
set(others_scm ~[soft]~[cma])
set(others_cma ~[soft]~[scm])
foreach(manager scm cma)
  dapl_add_test(sanitizer.verbs.${manager} GUEST SANITIZED TIMEOUT 480
    COMMAND $<TARGET_FILE:conformance_test> "[connect]${others_${manager}},[disconnect]${others_${manager}}"
    ENVIRONMENT DAT_OVERRIDE=${PROJECT_SOURCE_DIR}/test/conformance/dat.conf DAPL_TEST_TARGET=${manager})
endforeach()

# Each feature once. Under these profiles the libraries also bounce small buffers, chain CQs and follow iWARP's rules.
set(under ${PROJECT_SOURCE_DIR}/test/adapters/under $<TARGET_FILE:adapter_profile>)
set(check $<TARGET_FILE:datinfo> --timeout 120 --check)
dapl_add_test(sanitizer.check.scm GUEST SANITIZED TIMEOUT 480 ENVIRONMENT DAT_OVERRIDE=${DAPL_GUEST_CONF}
  COMMAND ${under} hfi1 ${check} scm)
dapl_add_test(sanitizer.check.ucm GUEST SANITIZED TIMEOUT 480 ENVIRONMENT DAT_OVERRIDE=${DAPL_GUEST_CONF}
  COMMAND ${check} ucm)
dapl_add_test(sanitizer.check.cma GUEST SANITIZED TIMEOUT 480 ENVIRONMENT DAT_OVERRIDE=${DAPL_GUEST_CONF}
  COMMAND ${under} iwarp ${check} cma)
