if(Catch2_VERSION VERSION_LESS 3)
  dapl_precompile(catch_headers ${dapl_standard_headers} <catch2/catch.hpp>)
else()
  dapl_precompile(catch_headers ${dapl_standard_headers} <catch2/catch_test_macros.hpp>)
endif()
target_link_libraries(catch_headers PRIVATE Catch2::Catch2 Threads::Threads)
target_compile_options(catch_headers PRIVATE ${dapl_catch_options})

add_library(dapl_test_support STATIC
  main.cpp network_namespace.cpp paths.cpp process.cpp temporary_folder.cpp)
target_include_directories(dapl_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(dapl_test_support PUBLIC dapl_util Catch2::Catch2 Threads::Threads)
target_compile_options(dapl_test_support PRIVATE ${dapl_catch_options})
dapl_use_precompiled(dapl_test_support catch_headers)
# main.cpp holds all of Catch2 version 2.
set_source_files_properties(main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS -O0)
set_property(SOURCE paths.cpp PROPERTY COMPILE_DEFINITIONS
  DAPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
  DAPL_BINARY_DIR="${PROJECT_BINARY_DIR}"
  DAPL_TEST_PREFIX="${DAPL_TEST_PREFIX}"
  DAPL_LIBDIR="${CMAKE_INSTALL_LIBDIR}"
  DAPL_REFERENCE_ROOT="${DAPL_REFERENCE_ROOT}"
  DAPL_MULTIARCH="${CMAKE_LIBRARY_ARCHITECTURE}"
  DAPL_GUEST_CONF="${DAPL_GUEST_CONF}")

if(DAPL_SANITIZE)
  # The fixture `prefix`: this very build, installed.
  add_test(NAME fixture.prefix COMMAND ${CMAKE_COMMAND} --install ${PROJECT_BINARY_DIR} --prefix ${DAPL_TEST_PREFIX})
  set_tests_properties(fixture.prefix PROPERTIES FIXTURES_SETUP prefix TIMEOUT 120)

  # The fixture `sanitizer`: before the tests it shows that a fault is reported, and after them that none was.
  set(reports ${CMAKE_CURRENT_SOURCE_DIR}/sanitizer-reports ${DAPL_SANITIZER_REPORTS})
  add_executable(sanitizer_canary sanitizer_canary.cpp)
  add_test(NAME sanitizer.canary COMMAND ${reports} provoke $<TARGET_FILE:sanitizer_canary> ${dapl_canary_faults})
  add_test(NAME sanitizer.reports COMMAND ${reports} check)
  set_tests_properties(sanitizer.canary PROPERTIES FIXTURES_SETUP sanitizer TIMEOUT 120)
  set_tests_properties(sanitizer.reports PROPERTIES FIXTURES_CLEANUP sanitizer TIMEOUT 120)
else()
  # The fixture `prefix`: a user's plain build and install.
  dapl_add_test(fixture.prefix TIMEOUT 1200 COMMAND
    ${CMAKE_CURRENT_SOURCE_DIR}/install-prefix ${DAPL_TEST_PREFIX} ${DAPL_USER_BUILD_OPTIONS})
  set_tests_properties(fixture.prefix PROPERTIES FIXTURES_SETUP prefix RUN_SERIAL ON)

  # The fixture `reference`. It downloads, so the default build does not depend on it.
  dapl_add_test(fixture.reference TIMEOUT 300 COMMAND
    ${CMAKE_CURRENT_SOURCE_DIR}/with-reference ${DAPL_REFERENCE_ROOT} true)
  set_tests_properties(fixture.reference PROPERTIES FIXTURES_SETUP reference)
endif()

dapl_test_program(support_test SOURCES support_test.cpp)
dapl_add_test(support COMMAND support_test ISOLATED)
