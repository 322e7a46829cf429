# What core and device share, in states that the public API passes through too briefly to test.

dapl_test_program(device_test LIBRARIES dapl_device SOURCES work_queue_test.cpp)
dapl_add_test(device.work_queue COMMAND device_test)
