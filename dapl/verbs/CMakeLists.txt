pkg_check_modules(ibverbs REQUIRED IMPORTED_TARGET GLOBAL libibverbs>=1.13)  # rdma-core 35

# Finding and choosing a port. datinfo links that too.
dapl_layer(dapl_ports STATIC ON dapl_device PkgConfig::ibverbs SOURCES discovery.cpp gid_table.cpp port_ranking.cpp)

dapl_layer(dapl_verbs OBJECT ON dapl_ports SOURCES
  capabilities.cpp completion_queue.cpp cq_error_monitor.cpp
  datagram_queue_pair.cpp device.cpp event_channels.cpp ibv_completion_queue.cpp ibv_queue_pair.cpp memory.cpp
  owned.cpp path_settings.cpp port.cpp port_counters.cpp queue_pair.cpp registered_buffer.cpp srq.cpp)
