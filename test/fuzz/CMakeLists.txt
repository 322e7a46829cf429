# libFuzzer targets for our parsers. They run in AddressSanitizer's build; in others they are there for lint.

add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL entry.cpp)
target_link_libraries(fuzz_entry PUBLIC dapl_util)
target_include_directories(fuzz_entry PUBLIC ${PROJECT_SOURCE_DIR})

# Makes the coverage of `target` guide a fuzzer.
set(guiding_options -fsanitize=fuzzer-no-link)
function(guide_fuzzers_by target)
  if(DAPL_SANITIZE STREQUAL address)
    target_compile_options(${target} PRIVATE ${guiding_options})
    dapl_use_precompiled(${target} fuzz_headers)
  endif()
endfunction()

if(DAPL_SANITIZE STREQUAL address)
  dapl_precompile(fuzz_headers ${dapl_standard_headers})
  target_compile_options(fuzz_headers PRIVATE ${guiding_options})
endif()

# add_fuzzer(<name> RUNS <in the short version> MAX_LENGTH <bytes> [SEED <file>]
#            [SOURCES <file>...] [LIBRARIES <library>...])
#
# Coverage of SOURCES guides it, so a parser is named there and compiled again.
function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "RUNS;MAX_LENGTH;SEED" "SOURCES;LIBRARIES")
  set(target ${name}_fuzzer)
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/)
  if(NOT DAPL_SANITIZE STREQUAL address)
    add_library(${target} OBJECT EXCLUDE_FROM_ALL ${target}.cpp)
    target_link_libraries(${target} PRIVATE fuzz_entry ${arg_LIBRARIES})
    return()
  endif()
  add_executable(${target} ${target}.cpp ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE fuzz_entry ${arg_LIBRARIES})
  guide_fuzzers_by(${target})
  target_link_options(${target} PRIVATE -fsanitize=fuzzer)

  set(length -seed=1 -runs=${arg_RUNS})
  if(DAPL_SOAK)
    set(length -max_total_time=600)
  endif()
  list(TRANSFORM arg_SEED PREPEND -seed_inputs=${CMAKE_CURRENT_SOURCE_DIR}/)
  # Isolated, because a damaged handshake names a Unix socket to connect to.
  dapl_add_test(fuzz.${name} ISOLATED TIMEOUT 900 ENVIRONMENT ASAN_OPTIONS=log_path=stderr:malloc_context_size=2:quarantine_size_mb=16
    COMMAND ${target} ${length} ${arg_SEED} -max_len=${arg_MAX_LENGTH} -len_control=20 -timeout=60
            -print_final_stats=1 -artifact_prefix=${CMAKE_CURRENT_BINARY_DIR}/${name}-)
endfunction()

add_library(fuzz_device STATIC EXCLUDE_FROM_ALL rc/area.cpp rc/connection.cpp rc/end.cpp)
target_include_directories(fuzz_device PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzz_device PUBLIC dapl_soft)
guide_fuzzers_by(fuzz_device)
guide_fuzzers_by(dapl_soft)

add_fuzzer(conf RUNS 20000 MAX_LENGTH 1024 SEED seed.conf
  SOURCES dat_registry/conf/fields.cpp dat_registry/conf/parser.cpp dat_registry/conf/plain_text.cpp)
add_fuzzer(dapltest RUNS 20000 MAX_LENGTH 1024 SOURCES dapltest/protocol/messages.cpp dapltest/protocol/plan.cpp)
add_fuzzer(handshake RUNS 50000 MAX_LENGTH 512 SOURCES dapl/cm/cm_header.cpp provider_cma/wire.cpp provider_scm/message.cpp
  LIBRARIES fuzz_device)
add_fuzzer(frames RUNS 10000 MAX_LENGTH 1024 LIBRARIES fuzz_device)
add_fuzzer(rings RUNS 10000 MAX_LENGTH 1024 LIBRARIES fuzz_device)
if(TARGET ucm_simulation)
  guide_fuzzers_by(dapl_ucm)
  add_fuzzer(ucm RUNS 10000 MAX_LENGTH 512 LIBRARIES ucm_simulation)
endif()
