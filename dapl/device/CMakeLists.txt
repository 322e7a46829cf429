dapl_layer(dapl_device STATIC ON dapl_sys SOURCES work_queue.cpp)
