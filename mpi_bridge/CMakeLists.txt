# The libfabric provider and its launcher. See docs/mpi.md.

pkg_check_modules(fabric QUIET IMPORTED_TARGET GLOBAL libfabric)
if(NOT fabric_FOUND OR NOT EXISTS ${fabric_INCLUDEDIR}/rdma/providers/fi_prov.h)
  message(WARNING "libfabric's headers for providers are absent, so the MPI bridge (libdapl-fi.so and dapl-run) "
    "is left out. To have it, install libfabric-dev and run CMake again.")
  return()
endif()

# The bridge reaches adapters through libdat2 alone.
add_library(dapl_bridge_base STATIC entries.cpp)
dapl_include_own_folder(dapl_bridge_base PUBLIC)
target_link_libraries(dapl_bridge_base PUBLIC dat2 dapl_sys)

add_library(dapl-fi MODULE
  provider/boundary.cpp provider/dispatcher.cpp provider/domain.cpp provider/event_queue.cpp provider/fabric.cpp
  provider/info.cpp provider/offers.cpp
  provider/msg/completion_queue.cpp provider/msg/domain.cpp provider/msg/endpoint.cpp
  provider/msg/passive_endpoint.cpp provider/msg/shared_receives.cpp provider/msg/transfers.cpp
  provider/rdm/address_vector.cpp provider/rdm/atomic_calls.cpp provider/rdm/atomics.cpp provider/rdm/buffers.cpp
  provider/rdm/completion_queue.cpp provider/rdm/connection.cpp provider/rdm/connection_manager.cpp
  provider/rdm/counter.cpp provider/rdm/domain.cpp provider/rdm/endpoint.cpp provider/rdm/engine.cpp
  provider/rdm/peer.cpp provider/rdm/poll_set.cpp provider/rdm/receive_ring.cpp provider/rdm/receiver.cpp
  provider/rdm/registration_cache.cpp provider/rdm/reporter.cpp provider/rdm/sender.cpp provider/rdm/tagged_calls.cpp
  provider/rdm/unmap_monitor.cpp provider/rdm/waiters.cpp)
target_link_libraries(dapl-fi PRIVATE dapl_bridge_base PkgConfig::fabric)
target_compile_definitions(dapl-fi PRIVATE DAPL_MAJOR=${PROJECT_VERSION_MAJOR} DAPL_MINOR=${PROJECT_VERSION_MINOR})
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/provider/exports.map)
target_link_options(dapl-fi PRIVATE
  LINKER:--version-script=${exports} LINKER:-z,nodelete LINKER:--as-needed)
set_target_properties(dapl-fi PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libfabric
  INSTALL_RPATH "$ORIGIN/.." BUILD_WITH_INSTALL_RPATH ON LINK_DEPENDS ${exports})
dapl_link_own_runtime(dapl-fi)
install(TARGETS dapl-fi LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/libfabric)

add_executable(dapl-run launcher/checks.cpp launcher/environment.cpp launcher/main.cpp)
target_link_libraries(dapl-run PRIVATE dapl_bridge_base)
target_compile_definitions(dapl-run PRIVATE DAPL_VERSION="${PROJECT_VERSION}"
  DAPL_LIBFABRIC="${fabric_LIBDIR}/libfabric.so.1")
target_include_directories(dapl-run SYSTEM PRIVATE ${fabric_INCLUDE_DIRS})
add_dependencies(dapl-run dapl-fi)
dapl_link_own_runtime(dapl-run)
install(TARGETS dapl-run RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
