dapl_layer(dapl_device STATIC ON dapl_status SOURCES work_queue.cpp)
