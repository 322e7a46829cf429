find_package(nlohmann_json REQUIRED)

# Everything but main(), so that the tests can link it.
add_library(dapltest_parts STATIC
  cli/arguments.cpp cli/command_line.cpp cli/usage.cpp
  console.cpp interruption.cpp json_output.cpp progress.cpp report.cpp timings.cpp
  dat/adapter.cpp dat/address.cpp dat/buffer.cpp dat/endpoints.cpp dat/event_queue.cpp dat/listener.cpp
  dat/memory.cpp dat/objects.cpp dat/status.cpp
  exchange/control.cpp exchange/test_listeners.cpp exchange/transaction.cpp exchange/transaction_thread.cpp
  modes/client.cpp modes/function_cases.cpp modes/functions.cpp modes/limits.cpp modes/query_cases.cpp
  modes/server.cpp modes/fixture.cpp
  performance/bandwidth.cpp performance/latency.cpp performance/link.cpp performance/side_channel.cpp
  performance/test.cpp
  protocol/messages.cpp protocol/pattern.cpp protocol/plan.cpp)
dapl_include_own_folder(dapltest_parts PUBLIC)
target_link_libraries(dapltest_parts
  PUBLIC dat2 dat_headers dapl_util Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json)

add_executable(dapltest main.cpp)
target_link_libraries(dapltest PRIVATE dapltest_parts)
target_compile_definitions(dapltest PRIVATE DAPL_VERSION="${PROJECT_VERSION}")
dapl_link_own_runtime(dapltest)
install(TARGETS dapltest RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
