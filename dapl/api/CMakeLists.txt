dapl_layer(dapl_api OBJECT ON dapl_core SOURCES
  boundary.cpp connection_calls.cpp counter_calls.cpp endpoint_calls.cpp entries.cpp event_calls.cpp
  extension_calls.cpp ia_calls.cpp memory_calls.cpp open_query.cpp srq_calls.cpp transfer_calls.cpp)
