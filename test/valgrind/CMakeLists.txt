# Tests under Valgrind: Memcheck reports no error, and instruction counts scale as they should.

add_executable(valgrind_scenarios scenarios.cpp)
target_link_libraries(valgrind_scenarios PRIVATE dat_fixture ucm_simulation)

dapl_test_program(valgrind_test SOURCES valgrind_test.cpp)
target_compile_definitions(valgrind_test PRIVATE SCENARIOS="$<TARGET_FILE:valgrind_scenarios>"
  SUPPRESSIONS="${CMAKE_CURRENT_SOURCE_DIR}/loader.supp"
  SCENARIOS_CONF="${PROJECT_SOURCE_DIR}/test/conformance/dat.conf")
add_dependencies(valgrind_test valgrind_scenarios)
dapl_add_test(valgrind TIMEOUT 300 COMMAND valgrind_test --durations yes)
