# The messages and the state machine. They need neither a device nor a thread, so the tests run them on a simulated
# network.
dapl_layer(dapl_ucm OBJECT ON dapl_cm SOURCES cm_id.cpp message.cpp options.cpp protocol.cpp timer_queue.cpp)
dapl_optimise_as_a_whole(dapl_ucm)
