find_package(PkgConfig REQUIRED)
pkg_check_modules(ibverbs REQUIRED IMPORTED_TARGET GLOBAL libibverbs>=1.11)
find_path(DAPL_BOOST_INCLUDE_DIR boost/asio/io_context.hpp REQUIRED)

# Errors, descriptors, threads, and what can be learnt about this machine. datinfo links it too.
add_library(dapl_host STATIC error.cpp os/descriptor.cpp os/interfaces.cpp os/no_fork.cpp os/rdma_ports.cpp
  os/address_list.cpp os/opening.cpp os/port_range.cpp os/routes.cpp os/rtnetlink.cpp
  os/socket_address.cpp os/text_file.cpp os/thread.cpp)
target_link_libraries(dapl_host PUBLIC dat_headers dapl_support Threads::Threads)

# Finding and choosing a verbs port. datinfo links it too.
add_library(dapl_ports STATIC verbs/discovery.cpp verbs/gid_table.cpp verbs/port_ranking.cpp)
target_link_libraries(dapl_ports PUBLIC dapl_host PkgConfig::ibverbs)

# The DAT objects, their C boundary and the verbs device: what every provider is made of.
# An object library, because nothing inside a provider refers to the entry points that it exports.
add_library(dapl_core OBJECT
  connection_manager.cpp hca.cpp hca_thread.cpp
  api/boundary.cpp api/connection_calls.cpp api/endpoint_calls.cpp api/entries.cpp api/event_calls.cpp
  api/counter_calls.cpp api/extension_calls.cpp api/ia_calls.cpp api/memory_calls.cpp api/open_query.cpp
  api/srq_calls.cpp api/transfer_calls.cpp
  objects/cno.cpp objects/endpoint.cpp objects/endpoint_attributes.cpp objects/endpoint_connection.cpp
  objects/evd.cpp objects/evd_wait.cpp objects/handle.cpp objects/ia.cpp objects/ia_attributes.cpp
  objects/connection_request.cpp objects/counters.cpp objects/endpoint_transfers.cpp objects/exchanges.cpp
  objects/memory.cpp objects/object.cpp objects/remote_keys.cpp objects/reporter.cpp objects/rmr.cpp
  objects/endpoint_drain.cpp objects/service_point.cpp objects/srq.cpp
  os/cross_memory.cpp os/event_thread.cpp os/keep_alive.cpp os/lock.cpp os/silence_watch.cpp os/wake_signal.cpp
  verbs/completion_queue.cpp verbs/device.cpp verbs/events.cpp verbs/owned.cpp
  verbs/datagram_queue_pair.cpp verbs/failure_watch.cpp verbs/memory.cpp verbs/native_queue_pair.cpp
  verbs/bounce_buffer.cpp verbs/capabilities.cpp verbs/completion_queue_set.cpp
  verbs/path_settings.cpp verbs/port.cpp verbs/port_counters.cpp verbs/queue_pair.cpp verbs/shared_queue.cpp)
target_include_directories(dapl_core SYSTEM PUBLIC ${DAPL_BOOST_INCLUDE_DIR})
# Providers link libdat2, because MPIs load it with RTLD_LOCAL.
target_link_libraries(dapl_core PUBLIC dat2 dapl_host dapl_ports PkgConfig::ibverbs Threads::Threads)
# Old MPIs replace malloc and lack its aligned forms.
target_compile_definitions(dapl_core PRIVATE BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC)

# With a TLS descriptor, the loader gives a provider static TLS while there is some, which is faster and needs no
# malloc. glibc before 2.40 spoils vector registers where there is none, so the access stays behind a real call.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-mtls-dialect=gnu2 DAPL_HAS_TLS_DESCRIPTORS)  # They are the default on Arm.
target_sources(dapl_core PRIVATE objects/polling_manners.cpp)
set_source_files_properties(objects/polling_manners.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-fno-lto;$<$<BOOL:${DAPL_HAS_TLS_DESCRIPTORS}>:-mtls-dialect=gnu2>")

add_library(dapl_soft OBJECT
  soft/completion_queue.cpp soft/device.cpp soft/grants.cpp soft/linger.cpp soft/link.cpp
  soft/datagram_queue_pair.cpp soft/link_small_sends.cpp soft/negotiation.cpp soft/receives.cpp
  soft/bulk_copier.cpp soft/shared_queue.cpp
  soft/payload.cpp soft/queue_pair.cpp soft/regions.cpp soft/rendezvous.cpp soft/requester.cpp
  soft/responder.cpp soft/ring_pipe.cpp soft/shared_memory.cpp soft/socket_pipe.cpp)
target_link_libraries(dapl_soft PUBLIC dapl_core)

dapl_optimise_as_a_whole(dapl_core dapl_soft)
