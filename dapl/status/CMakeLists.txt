# What a process tells `datinfo --pid`, which links this layer too.
dapl_layer(dapl_status STATIC ON dapl_sys SOURCES wire.cpp)
