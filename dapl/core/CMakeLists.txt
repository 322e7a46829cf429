# Providers link libdat2, because MPIs load it with RTLD_LOCAL.
dapl_layer(dapl_core OBJECT ON dapl_hca dat2 SOURCES
  connection/connection_request.cpp connection/service_point.cpp
  endpoint/connection_state.cpp endpoint/dto_queue.cpp endpoint/endpoint.cpp endpoint/endpoint_attributes.cpp
  endpoint/endpoint_context.cpp endpoint/endpoint_status.cpp endpoint/qp_drain.cpp endpoint/recv_queue.cpp
  endpoint/send_queue.cpp endpoint/srq.cpp endpoint/ud_resolver.cpp
  event/cno.cpp event/cq_reaper.cpp event/cqe_translator.cpp event/evd.cpp event/evd_notifier.cpp event/evd_waiter.cpp
  event/event_queue.cpp event/poll_backoff.cpp
  ia/ia.cpp ia/ia_attributes.cpp ia/ia_status.cpp
  memory/lmr.cpp memory/rkey_table.cpp memory/rmr.cpp
  object/counters.cpp object/handle.cpp object/object.cpp object/object_table.cpp)

# With a TLS descriptor, the loader gives a provider static TLS while there is some, which is faster and needs no
# malloc. glibc before 2.40 spoils vector registers where there is none, so the access stays behind a real call.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-mtls-dialect=gnu2 DAPL_HAS_TLS_DESCRIPTORS)  # They are the default on Arm.
set_source_files_properties(event/poll_backoff.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
  COMPILE_OPTIONS "-fno-lto;$<$<BOOL:${DAPL_HAS_TLS_DESCRIPTORS}>:-mtls-dialect=gnu2>")
