find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# The probes and checks, as a library that the tests can link.
add_library(datinfo_parts STATIC attributes.cpp generated_conf.cpp path.cpp platform.cpp probe.cpp reasons.cpp
  entries.cpp layout.cpp
  check/connections.cpp check/endpoint.cpp check/expect.cpp check/extensions.cpp check/ia.cpp check/limits.cpp
  check/memory.cpp check/queues.cpp check/runner.cpp check/transfers.cpp
  processes/comparison.cpp processes/inquiry.cpp processes/namespaces.cpp processes/observer.cpp processes/procfs.cpp
  processes/survey.cpp processes/text.cpp)
dapl_include_own_folder(datinfo_parts PUBLIC)
target_link_libraries(datinfo_parts PUBLIC dat2 dat_conf dapl_status dapl_sa dapl_ports)
target_compile_definitions(datinfo_parts PUBLIC DAPL_VERSION="${PROJECT_VERSION}")

# Each of these files includes one header-only library. Optimising them takes long, and gains nothing.
set(front command_line.cpp json.cpp text.cpp)
set_source_files_properties(${front} PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS "-O0;-Wp,-U_FORTIFY_SOURCE")

add_executable(datinfo main.cpp ${front})
target_link_libraries(datinfo PRIVATE datinfo_parts CLI11::CLI11 nlohmann_json::nlohmann_json)
install(TARGETS datinfo RUNTIME DESTINATION ${CMAKE_INSTALL_BINDIR})
