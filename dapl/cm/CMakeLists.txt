dapl_layer(dapl_cm OBJECT ON dapl_device SOURCES cm_header.cpp connection_manager.cpp ia_address.cpp)
