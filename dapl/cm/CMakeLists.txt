dapl_layer(dapl_cm OBJECT ON dapl_device SOURCES connection_manager.cpp)
