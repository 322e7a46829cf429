# Adapter profiles: a preloaded library that imposes an adapter's limits and quirks on Soft-RoCE.

find_package(PkgConfig REQUIRED)
pkg_check_modules(profile_verbs REQUIRED IMPORTED_TARGET libibverbs librdmacm)

# The library loads rdma-core on the first call, so that it can be preloaded into any program.
add_library(adapter_profile MODULE
  preload/addressing.cpp preload/async_events.cpp preload/completions.cpp preload/devices.cpp preload/interpose.cpp
  preload/iwarp.cpp preload/memory.cpp preload/ports.cpp preload/posts.cpp preload/profile.cpp
  preload/queue_pairs.cpp preload/state.cpp)
target_include_directories(adapter_profile PRIVATE ${PROJECT_SOURCE_DIR} ${profile_verbs_INCLUDE_DIRS})
target_include_directories(adapter_profile SYSTEM PRIVATE ${DAPL_BOOST_INCLUDE_DIR})
target_link_libraries(adapter_profile PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
if(DAPL_SANITIZE)  # Only a program with the sanitizer's runtime can then load it. See guest/sanitized.cmake.
  return()
endif()

dapl_test_program(adapters_test LIBRARIES dat_fixture PkgConfig::profile_verbs SOURCES
  loopback.cpp profile_test.cpp advertised_test.cpp iwarp_test.cpp programs_test.cpp queues_test.cpp
  small_buffer_test.cpp ../dapltest/harness.cpp)
add_dependencies(adapters_test adapter_profile conformance_cases conformance_test dapltest datinfo)

set(under ${CMAKE_CURRENT_SOURCE_DIR}/under $<TARGET_FILE:adapter_profile>)
set(suites ${CMAKE_CURRENT_SOURCE_DIR}/suites $<TARGET_FILE_DIR:adapters_test>)
set(profiles mlx5 mlx4 hfi1 iwarp hns bnxt_re mlx5-vf irdma-39 qedr crowded)
list(JOIN profiles , all_profiles)
set(dapl_under_profiles ${under} PARENT_SCOPE)
set(dapl_all_profiles ${all_profiles} PARENT_SCOPE)
if(DAPL_SOAK)
  foreach(profile IN LISTS profiles)
    dapl_add_test(adapters.${profile} GUEST TIMEOUT 1800 COMMAND ${under} ${profile} ${suites} --whole)
  endforeach()
else()
  dapl_add_test(adapters GUEST TIMEOUT 900 COMMAND ${under} ${all_profiles} ${suites})
endif()
