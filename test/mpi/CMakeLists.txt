# The MPI bridge: through libfabric's API, under libfabric's own tools, and under real MPIs.

function(skip_for_lack_of name packages)
  dapl_add_test(${name} COMMAND sh -c "echo 'this needs ${packages}, which scripts/test installs' && exit 77")
endfunction()

if(NOT TARGET dapl-fi)
  skip_for_lack_of(mpi libfabric-dev)
  return()
endif()

dapl_test_program(bridge_test LIBRARIES dat2 PkgConfig::fabric
  SOURCES harness.cpp cancel_test.cpp connection_test.cpp transfer_test.cpp
  rdm/memory_test.cpp rdm/message_test.cpp rdm/node.cpp rdm/packet_test.cpp rdm/peer_test.cpp rdm/rxm_test.cpp
  rdm/wait_test.cpp)
add_dependencies(bridge_test dapl-fi daploscm daplofa)
set(bridge FI_PROVIDER=dapl FI_PROVIDER_PATH=$<TARGET_FILE_DIR:dapl-fi>)
foreach(link auto tcp)
  dapl_add_test(mpi.bridge.${link} COMMAND bridge_test ~[verbs]~[rxm] ISOLATED
    ENVIRONMENT ${bridge} FI_DAPL_IA=dapl-local DAPL_SOFT_LINK=${link})
endforeach()
dapl_add_test(mpi.bridge.rxm COMMAND bridge_test [rxm] ISOLATED
  ENVIRONMENT ${bridge} FI_PROVIDER=dapl,ofi_rxm FI_DAPL_IA=dapl-local)
if(DAPL_SANITIZE)
  return()
endif()
# With a log, since writing it is a cancellation point.
dapl_add_test(mpi.bridge.cancel COMMAND bridge_test [cancel] ISOLATED
  ENVIRONMENT ${bridge} FI_DAPL_IA=dapl-local FI_LOG_LEVEL=info FI_LOG_PROV=dapl)
# The MPI job in the guest covers scm.
set(on_cma ${bridge} FI_DAPL_IA=cma DAT_OVERRIDE=${DAPL_GUEST_CONF})
dapl_add_test(mpi.bridge.cma COMMAND bridge_test ~[soft]~[rxm] GUEST TIMEOUT 300 ENVIRONMENT ${on_cma})
add_dependencies(bridge_test adapter_profile)
dapl_add_test(mpi.bridge.iwarp GUEST TIMEOUT 300 ENVIRONMENT ${on_cma}
  COMMAND ${dapl_under_profiles} iwarp $<TARGET_FILE:bridge_test> [rdm]~[soft])

find_package(PkgConfig REQUIRED)
pkg_check_modules(open_mpi QUIET IMPORTED_TARGET GLOBAL ompi-c)
if(NOT open_mpi_FOUND)
  skip_for_lack_of(mpi.open_mpi "libopenmpi-dev and openmpi-bin")
  return()
endif()
add_executable(mpi_check check/collectives.c check/main.c check/messages.c check/pattern.c check/threads.c
  check/windows.c)
target_link_libraries(mpi_check PRIVATE PkgConfig::open_mpi Threads::Threads)
foreach(program mpi_bench mpi_memory)
  add_executable(${program} ../bench/${program}.c)
  target_link_libraries(${program} PRIVATE PkgConfig::open_mpi)
endforeach()

add_executable(mpichversion mpichversion.c)
target_link_options(mpichversion PRIVATE LINKER:--no-as-needed)
target_link_libraries(mpichversion PRIVATE PkgConfig::open_mpi)

set(peers ${PROJECT_BINARY_DIR}/peers)
dapl_test_program(mpi_jobs_test SOURCES job.cpp jobs_test.cpp tools_test.cpp)
target_compile_definitions(mpi_jobs_test PRIVATE CONDA_PEERS="${peers}")
add_dependencies(mpi_jobs_test mpi_check mpichversion)
dapl_add_test(mpi.tools COMMAND mpi_jobs_test [tools] ISOLATED FIXTURES prefix)
dapl_add_test(mpi.open_mpi_4 COMMAND mpi_jobs_test [job],[open_mpi_4] ISOLATED TIMEOUT 900 FIXTURES prefix)

# These fixtures download, so they run outside the namespace.
foreach(package mpich openmpi)
  dapl_add_test(fixture.${package} TIMEOUT 900
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install-mpi ${package}=5.* ${peers}/${package} ${CMAKE_C_COMPILER})
  set_tests_properties(fixture.${package} PROPERTIES FIXTURES_SETUP ${package} RESOURCE_LOCK micromamba)
endforeach()
dapl_add_test(mpi.open_mpi_5 COMMAND mpi_jobs_test [job] ISOLATED TIMEOUT 900 FIXTURES prefix openmpi
  ENVIRONMENT DAPL_TEST_MPI=open_mpi_5)
dapl_add_test(mpi.mpich COMMAND mpi_jobs_test [job],[conda] ISOLATED TIMEOUT 900 FIXTURES prefix mpich
  ENVIRONMENT DAPL_TEST_MPI=mpich)
dapl_add_test(mpi.open_mpi_4.verbs COMMAND mpi_jobs_test [verbs],[guest] GUEST TIMEOUT 600 FIXTURES prefix)
dapl_add_test(mpi.open_mpi_4.adapters GUEST TIMEOUT 900 FIXTURES prefix
  COMMAND ${dapl_under_profiles} ${dapl_all_profiles} $<TARGET_FILE:mpi_jobs_test> [verbs])
