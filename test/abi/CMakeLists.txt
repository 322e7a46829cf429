add_executable(late_host late_host.c)
target_link_libraries(late_host PRIVATE dat_headers Threads::Threads ${CMAKE_DL_LIBS})

dapl_test_program(abi_test
  SOURCES declarations.cpp headers_test.cpp late_load_test.cpp layout_test.cpp libraries_test.cpp table.cpp)
add_dependencies(abi_test late_host daploscm daplofa daploucm dapltest datinfo)
target_compile_definitions(abi_test PRIVATE
  LATE_HOST="$<TARGET_FILE:late_host>"
  TOOLS="dapltest datinfo $<TARGET_NAME_IF_EXISTS:dapl-run>"
  C_COMPILER="${CMAKE_C_COMPILER}"
  CXX_COMPILER="${CMAKE_CXX_COMPILER}"
  READELF="${CMAKE_READELF}")

dapl_add_test(abi.headers COMMAND abi_test [headers])
dapl_add_test(abi.late_load COMMAND abi_test [late_load] ISOLATED)
dapl_add_test(abi.layout COMMAND abi_test [layout] FIXTURES reference TIMEOUT 300)
dapl_add_test(abi.exports COMMAND abi_test [exports] FIXTURES reference)
dapl_add_test(abi.installed COMMAND abi_test [installed] FIXTURES prefix)

dapl_add_test(abi.baseline COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/baseline check $<TARGET_FILE:dat2>
  ENVIRONMENT CC=${CMAKE_C_COMPILER})
