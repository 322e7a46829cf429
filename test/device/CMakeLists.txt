# The devices' shared structures, in states that the public API passes through too briefly to test.

dapl_test_program(device_test LIBRARIES dapl_soft SOURCES ready_map_test.cpp work_queue_test.cpp)
dapl_add_test(device COMMAND device_test)
