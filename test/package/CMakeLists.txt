function(add_install_test name)
  dapl_add_test(package.${name} ISOLATED TIMEOUT 1800
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install ${PROJECT_BINARY_DIR} ${DAPL_USER_BUILD_OPTIONS} ${ARGN})
  set_tests_properties(package.${name} PROPERTIES RUN_SERIAL ON)
endfunction()

# Unlike the fixture `prefix`, it is unoptimised, for speed, and has its libraries a folder deeper, as Debian does.
add_install_test(install -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_LIBDIR=lib/${CMAKE_LIBRARY_ARCHITECTURE})
if(DAPL_SOAK)
  add_install_test(clang -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++)
endif()

dapl_test_program(manual_test SOURCES manual_test.cpp LIBRARIES dapl_util)
target_compile_definitions(manual_test PRIVATE C_COMPILER="${CMAKE_C_COMPILER}")
dapl_add_test(package.manual COMMAND manual_test FIXTURES prefix)
