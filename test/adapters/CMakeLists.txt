# Adapter profiles: a preloaded library that imposes an adapter's limits and quirks on Soft-RoCE.

find_package(PkgConfig REQUIRED)
pkg_check_modules(profile_verbs REQUIRED IMPORTED_TARGET libibverbs librdmacm)

# It loads rdma-core only when that is called, so that it can be preloaded into any program.
add_library(adapter_profile MODULE
  preload/addressing.cpp preload/async_events.cpp preload/completions.cpp preload/devices.cpp preload/interpose.cpp
  preload/iwarp.cpp preload/memory.cpp preload/ports.cpp preload/posts.cpp preload/profile.cpp
  preload/queue_pairs.cpp preload/state.cpp)
target_include_directories(adapter_profile PRIVATE ${PROJECT_SOURCE_DIR} ${profile_verbs_INCLUDE_DIRS})
target_link_libraries(adapter_profile PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

dapl_test_program(profile_test SOURCES loopback.cpp profile_test.cpp LIBRARIES PkgConfig::profile_verbs)
add_dependencies(profile_test adapter_profile)

set(under ${CMAKE_CURRENT_SOURCE_DIR}/under $<TARGET_FILE:adapter_profile>)
set(all mlx5,mlx5-vf,mlx4,hfi1,hns,bnxt_re,irdma-39,qedr,iwarp,crowded)
dapl_add_test(adapters.profiles GUEST COMMAND ${under} ${all} $<TARGET_FILE:profile_test> "[all],[{}]")
