# The test suites, and the two functions that they are declared with. See docs/testing.md.

find_package(Catch2 REQUIRED)

option(DAPL_SOAK "Run the fault tests and the fuzzers at their full length" OFF)

set(DAPL_TEST_PREFIX ${PROJECT_BINARY_DIR}/test/prefix)         # Filled by the fixture `prefix`.
set(DAPL_REFERENCE_ROOT ${PROJECT_BINARY_DIR}/test/reference)   # Filled by the fixture `reference`.
set(DAPL_GUEST_CONF ${PROJECT_SOURCE_DIR}/test/guest/dat.conf)  # The entries `scm`, `cma` and `ucm`.

# For the tests that build as a user does, but with this build's tools and flags.
set(DAPL_USER_BUILD_OPTIONS -G ${CMAKE_GENERATOR})
foreach(variable CMAKE_BUILD_TYPE CMAKE_C_COMPILER CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_LAUNCHER
                 CMAKE_CXX_FLAGS CMAKE_INSTALL_LIBDIR DAPL_WERROR)
  list(APPEND DAPL_USER_BUILD_OPTIONS "-D${variable}=${${variable}}")
endforeach()

# Optimising Catch2's macro expansions takes longer than running them.
set(dapl_catch_options $<IF:$<BOOL:${DAPL_SANITIZE}>,-O0,-Og>)

# What support/sanitizer_canary.cpp commits, named as this build's sanitizer reports it.
if(DAPL_SANITIZE STREQUAL address)
  set(dapl_canary_faults heap-buffer-overflow "signed integer overflow" "detected memory leaks")
else()
  set(dapl_canary_faults "data race")
endif()

# The guest's files are thrown away, so a sanitizer's reports must be looked for inside it.
# LLVM 14's sanitizers cannot start where the kernel randomises addresses more widely than they expect.
set(dapl_guest_watcher setarch -R ${PROJECT_SOURCE_DIR}/test/support/sanitizer-reports ${DAPL_SANITIZER_REPORTS} watch)

# dapl_test_program(<target> SOURCES <file>... [LIBRARIES <library>...])
#
# Builds a Catch2 program, with main() and everything else in test/support.
function(dapl_test_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(${target} ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE dapl_test_support ${arg_LIBRARIES})
  dapl_use_precompiled(${target} catch_headers)
  target_compile_options(${target} PRIVATE ${dapl_catch_options})
endfunction()

# dapl_add_test(<name> COMMAND <target or path> [<argument>...] [GUEST [SANITIZED] | ISOLATED]
#               [TIMEOUT <seconds>] [ENVIRONMENT <name=value>...] [FIXTURES prefix|reference...])
#
# Registers a command with ctest. A Catch2 program takes its test spec as an argument, and fails if
# nothing matches. A command that exits with 77 counts as skipped, and must say why.
#   GUEST     runs it in the Soft-RoCE guest.
#   ISOLATED  runs it in a network namespace of its own, where it may make further ones.
#   TIMEOUT   is 120 by default; the guest's boot is allowed for on top.
# A host's test with no fixture and a limit of at most 300 s has the label `quick`.
# A sanitizer's build leaves out the tests that need the reference, and ThreadSanitizer's those of the guest too.
# AddressSanitizer's runs those of the guest only with `ctest -C whole`, unless they say SANITIZED.
function(dapl_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "GUEST;SANITIZED;ISOLATED" "TIMEOUT" "COMMAND;ENVIRONMENT;FIXTURES")
  if(arg_UNPARSED_ARGUMENTS OR NOT arg_COMMAND OR (arg_GUEST AND arg_ISOLATED) OR (arg_SANITIZED AND NOT arg_GUEST))
    message(FATAL_ERROR "dapl_add_test(${name}): bad arguments")
  endif()
  if(DAPL_SANITIZE)
    if((arg_GUEST AND DAPL_SANITIZE STREQUAL thread) OR reference IN_LIST arg_FIXTURES)
      return()
    endif()
    list(APPEND arg_FIXTURES sanitizer)
  endif()
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 120)
  endif()
  list(POP_FRONT arg_COMMAND program)
  if(TARGET ${program})
    set(program $<TARGET_FILE:${program}>)
  endif()

  set(labels host)
  set(launcher)
  set(only_when)
  set(processors 1)
  if(arg_GUEST)
    set(labels guest)
    set(watcher)
    if(DAPL_SANITIZE)
      if(NOT arg_SANITIZED)
        set(only_when CONFIGURATIONS whole)
        math(EXPR arg_TIMEOUT "${arg_TIMEOUT} * 4")  # Its limit was chosen for a plain build.
      endif()
      set(watcher ${dapl_guest_watcher} ${arg_TIMEOUT})
    endif()
    math(EXPR guest_seconds "${arg_TIMEOUT} + 60")
    math(EXPR arg_TIMEOUT "${guest_seconds} + 15")  # The guest's own limit comes first: it shows the console.
    set(launcher ${PROJECT_SOURCE_DIR}/test/guest/run --seconds ${guest_seconds} ${watcher})
    set(processors 2)
    list(APPEND arg_FIXTURES guest_image)
  elseif(arg_ISOLATED)
    set(launcher ${PROJECT_SOURCE_DIR}/test/support/isolate)
  endif()
  if(NOT arg_FIXTURES AND arg_TIMEOUT LESS_EQUAL 300 AND NOT name MATCHES "^fixture\\.")
    list(APPEND labels quick)
  endif()

  if(reference IN_LIST arg_FIXTURES)  # ctest would run the test although its fixture was skipped.
    list(PREPEND launcher ${PROJECT_SOURCE_DIR}/test/support/with-reference ${DAPL_REFERENCE_ROOT})
  endif()

  add_test(NAME ${name} ${only_when} COMMAND ${launcher} env ${arg_ENVIRONMENT} ${program} ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES TIMEOUT ${arg_TIMEOUT} SKIP_RETURN_CODE 77 LABELS "${labels}"
    PROCESSORS ${processors} FIXTURES_REQUIRED "${arg_FIXTURES}")
endfunction()

add_subdirectory(support)
if(NOT DAPL_SANITIZE STREQUAL thread)
  add_subdirectory(guest)
  add_subdirectory(adapters)
  add_subdirectory(datinfo)
endif()
if(NOT DAPL_SANITIZE)
  add_subdirectory(bench)
  add_subdirectory(programs)
  add_subdirectory(abi)
  add_subdirectory(package)
  add_subdirectory(layers)
endif()
add_subdirectory(device)
add_subdirectory(conformance)
if(NOT DAPL_SANITIZE)
  add_subdirectory(valgrind)
endif()
add_subdirectory(dat12)
add_subdirectory(interop)
add_subdirectory(faults)
add_subdirectory(ucm)
add_subdirectory(network)
add_subdirectory(traffic)
add_subdirectory(path)
add_subdirectory(registry)
add_subdirectory(dapltest)
add_subdirectory(mpi)
add_subdirectory(fuzz)
