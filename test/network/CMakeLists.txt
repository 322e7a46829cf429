# Which address and which ports an IA takes, on hosts that each test builds from network namespaces.

dapl_test_program(network_test LIBRARIES dat_fixture
  SOURCES address_test.cpp connection_test.cpp host.cpp port_test.cpp)
add_dependencies(network_test dapltest)
dapl_add_test(network ISOLATED COMMAND network_test --durations yes
  ENVIRONMENT DAT_OVERRIDE=${CMAKE_CURRENT_SOURCE_DIR}/dat.conf)
