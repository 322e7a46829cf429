# Our providers against what is outside them: the reference, the wire, and the machine's devices.
# Tags and targets mean what they do in the conformance suite.

add_executable(interop_peer peer.cpp)
target_link_libraries(interop_peer PRIVATE dat_fixture)
target_link_options(interop_peer PRIVATE LINKER:--enable-new-dtags)  # LD_LIBRARY_PATH must win.
target_link_options(interop_peer PRIVATE LINKER:-z,lazy)  # The fixture names calls that the reference lacks.

add_library(interop_fixture STATIC exchange.cpp guest_network.cpp scm_wire.cpp)
target_link_libraries(interop_fixture PUBLIC dat_fixture dapl_test_support)
target_compile_options(interop_fixture PRIVATE ${dapl_catch_options})
dapl_use_precompiled(interop_fixture catch_headers)
add_dependencies(interop_fixture interop_peer)

dapl_test_program(interop_test LIBRARIES interop_fixture SOURCES
  cma_test.cpp gid_test.cpp reference_test.cpp scm_handshake_test.cpp soft_frames_test.cpp)
target_link_options(interop_test PRIVATE LINKER:--export-dynamic-symbol=ibv_modify_qp)  # See gid_test.cpp.

set(conf DAT_OVERRIDE=${CMAKE_CURRENT_SOURCE_DIR}/dat.conf)
dapl_add_test(interop.soft
  COMMAND interop_test --durations yes "~[verbs]~[cma]" ENVIRONMENT ${conf} DAPL_TEST_TARGET=soft)
dapl_add_test(interop.verbs.scm GUEST TIMEOUT 300 FIXTURES reference
  COMMAND interop_test --durations yes "~[soft]~[cma]" ENVIRONMENT ${conf} DAPL_TEST_TARGET=scm)
dapl_add_test(interop.verbs.cma GUEST TIMEOUT 300 FIXTURES reference
  COMMAND interop_test --durations yes "~[soft]~[scm]" ENVIRONMENT ${conf} DAPL_TEST_TARGET=cma)
