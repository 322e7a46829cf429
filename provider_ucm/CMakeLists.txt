add_subdirectory(protocol)

add_library(daploucm SHARED ah_cache.cpp backend.cpp cm_queue_pair.cpp)
dapl_provider(daploucm dapl_verbs dapl_ucm)
