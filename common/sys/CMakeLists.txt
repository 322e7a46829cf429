# Descriptors, threads, locks, the reactor, and what the kernel says of this host's network and RDMA ports.
dapl_layer(dapl_sys STATIC ON dapl_util Threads::Threads SOURCES
  biased_lock.cpp cross_memory.cpp descriptor.cpp event_count.cpp fd_creation_guard.cpp lock.cpp no_fork.cpp
  rdma_ports.cpp reactor.cpp text_file.cpp thread.cpp
  net/address_list.cpp net/interfaces.cpp net/keep_alive.cpp net/liveness_monitor.cpp net/port_range.cpp
  net/routes.cpp net/rtnetlink.cpp net/socket_address.cpp net/unix_socket.cpp)
