dapl_layer(dapl_soft OBJECT ON dapl_device SOURCES
  datagram_queue_pair.cpp device.cpp negotiation.cpp queue_pair.cpp srq.cpp
  mr/regions.cpp
  progress/completion_queue.cpp
  protocol/rc_protocol.cpp protocol/requester.cpp protocol/responder.cpp
  shm/bulk_copier.cpp shm/grants.cpp shm/shared_memory.cpp shm/shm_bootstrap.cpp shm/shm_transport.cpp
  tcp/linger.cpp tcp/tcp_transport.cpp)
