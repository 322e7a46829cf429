find_package(CLI11 REQUIRED)

add_library(dapl_bench_payload STATIC payload.cpp)
target_include_directories(dapl_bench_payload PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(dapl_bench_payload PUBLIC dapl_util)

add_library(dapl_bench_adapter STATIC adapter.cpp)
target_link_libraries(dapl_bench_adapter PUBLIC dapl_bench_payload dat2)
# A RUNPATH, unlike an RPATH, lets LD_LIBRARY_PATH select the installed libraries.
target_link_options(dapl_bench_adapter INTERFACE LINKER:--enable-new-dtags)

add_executable(dapl_bench connection.cpp costs.cpp echo.cpp main.cpp patterns.cpp)
target_link_libraries(dapl_bench PRIVATE dapl_bench_adapter CLI11::CLI11)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_executable(dapl_instructions instructions.cpp single_step.cpp)
  target_link_libraries(dapl_instructions PRIVATE dapl_bench_adapter Threads::Threads)
  target_link_options(dapl_instructions PRIVATE LINKER:--export-dynamic-symbol=timerfd_settime)
  set(check ${CMAKE_CURRENT_SOURCE_DIR}/check-budgets "${CMAKE_CXX_COMPILER_ID}-${CMAKE_CXX_COMPILER_VERSION}-$<CONFIG>")
  dapl_add_test(budgets.soft ISOLATED ENVIRONMENT DAT_OVERRIDE=${PROJECT_SOURCE_DIR}/dat.conf
    COMMAND ${check} soft $<TARGET_FILE:dapl_instructions> dapl-local 127.0.0.1 4000)
  dapl_add_test(budgets.verbs GUEST ENVIRONMENT DAT_OVERRIDE=${DAPL_GUEST_CONF}
    COMMAND ${check} verbs $<TARGET_FILE:dapl_instructions> scm 198.18.0.1 4000)
  set_tests_properties(budgets.soft PROPERTIES RUN_SERIAL ON)  # A thread that waits for a core is not polling.
endif()

add_executable(dapl_bare bare.cpp)
target_link_libraries(dapl_bare PRIVATE dapl_bench_payload)

dapl_test_program(bench_test SOURCES bench_test.cpp LIBRARIES dapl_bench_payload)
target_compile_definitions(bench_test PRIVATE ROW_AWK="${CMAKE_CURRENT_SOURCE_DIR}/row.awk")
dapl_add_test(bench COMMAND bench_test ISOLATED FIXTURES prefix)
