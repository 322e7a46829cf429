# Random traffic between two processes, checked against a model. See docs/testing.md.

add_executable(traffic_test
  mix.cpp plan.cpp planner.cpp schedule.cpp transfers.cpp
  area.cpp checker.cpp dispatchers.cpp endpoint.cpp main.cpp plan_runner.cpp round.cpp srq_server.cpp)
target_link_libraries(traffic_test PRIVATE dat_fixture)
target_compile_options(traffic_test PRIVATE $<$<CONFIG:Release>:-O2>)  # Quicker to compile, and as quick to run.

# Each build and link has seeds of its own.
set(seed 0)
set(rounds 100)
if(DAPL_SANITIZE STREQUAL address)
  set(seed 1000000)
  set(rounds 20)
elseif(DAPL_SANITIZE STREQUAL thread)
  set(seed 2000000)
  set(rounds 12)
endif()
set(seconds 600)
if(DAPL_SOAK)
  math(EXPR rounds "100 * ${rounds}")
  set(seconds 14400)
endif()

# The libraries would log each connection that is broken on purpose.
set(environment DAT_OVERRIDE=${PROJECT_SOURCE_DIR}/test/conformance/dat.conf DAPL_DBG_TYPE=0)
foreach(link auto ring tcp)
  dapl_add_test(traffic.soft.${link} TIMEOUT ${seconds} COMMAND traffic_test --seed ${seed} --rounds ${rounds}
    ENVIRONMENT ${environment} DAPL_TEST_TARGET=soft DAPL_SOFT_LINK=${link})
  math(EXPR seed "${seed} + 100000")
endforeach()

# On one processor, since Soft-RoCE can miss the wake-up of a fenced request on two.
set(rounds 6)
if(DAPL_SOAK)
  set(rounds 600)
endif()
foreach(manager scm cma)
  dapl_add_test(traffic.verbs.${manager} GUEST TIMEOUT ${seconds}
    COMMAND taskset -c 0 $<TARGET_FILE:traffic_test> --seed ${seed} --rounds ${rounds}
    ENVIRONMENT ${environment} DAPL_TEST_TARGET=${manager})
  math(EXPR seed "${seed} + 100000")
endforeach()
