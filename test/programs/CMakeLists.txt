# Debian's unchanged dapltest and dtest programs, on our libraries and on each mix with the reference's.
dapl_test_program(programs_test SOURCES dapltest_test.cpp dtest_test.cpp stack.cpp)

function(add_programs_test name place entry registry provider)
  dapl_add_test(programs.${name} COMMAND programs_test ${ARGN} ${place} TIMEOUT 600 FIXTURES prefix reference
    ENVIRONMENT TEST_ENTRY=${entry} TEST_REGISTRY=${registry} TEST_PROVIDER=${provider})
endfunction()

# They use fixed ports and listen on every address, hence the namespace.
add_programs_test(local ISOLATED dapl-local ours ours)
set(not_on_cma ~[datagrams])
foreach(entry scm cma)
  add_programs_test(${entry} GUEST ${entry} ours ours ${not_on_${entry}})
  add_programs_test(${entry}.reference_registry GUEST ${entry} reference ours ~[local]~[datagrams])
  # dtestcm fails if a disconnect overtakes another connection's ESTABLISHED, which the reference's scm
  # allows: on a loaded machine in about one run in five, with none of our code loaded.
  add_programs_test(${entry}.reference_provider GUEST ${entry} ours reference [one_connection])
endforeach()
add_dependencies(programs_test adapter_profile)
set(ucm_cases [ucm]~[long])  # Each case runs three times, with either end the reference's too.
if(DAPL_SOAK)
  set(ucm_cases [ucm])
endif()
add_programs_test(ucm GUEST ucm ours ours ${ucm_cases})

dapl_test_program(example_test SOURCES example_test.cpp)
target_compile_definitions(example_test PRIVATE C_COMPILER="${CMAKE_C_COMPILER}")
dapl_add_test(programs.example COMMAND example_test ISOLATED FIXTURES prefix)
# Only so that the linters know how to read it.
add_library(example OBJECT EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/docs/example.c)
target_link_libraries(example PRIVATE dat_headers)
