dapl_layer(dapl_soft OBJECT ON dapl_device SOURCES
  datagram_queue_pair.cpp device.cpp negotiation.cpp queue_pair.cpp srq.cpp
  mr/regions.cpp
  progress/active_sources.cpp progress/completion_queue.cpp progress/engine.cpp progress/poll_lease.cpp
  progress/source_table.cpp progress/trimmer.cpp
  protocol/rc_protocol.cpp protocol/requester.cpp protocol/responder.cpp
  shm/bulk_copier.cpp shm/channel.cpp shm/grants.cpp shm/rendezvous.cpp shm/ring_reader.cpp shm/ring_writer.cpp
  shm/segment.cpp shm/segment_table.cpp shm/shared_memory.cpp shm/shm_transport.cpp
  tcp/linger.cpp tcp/tcp_transport.cpp)
