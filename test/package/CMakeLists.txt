function(add_install_test name output)
  dapl_add_test(package.${name} ISOLATED TIMEOUT 1800
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install ${PROJECT_BINARY_DIR} ${output} ${DAPL_USER_BUILD_OPTIONS} ${ARGN})
  set_tests_properties(package.${name} PROPERTIES RUN_SERIAL ON)
endfunction()

# It is also the fixture `packages`. Unlike the fixture `prefix`, it is unoptimised, for speed.
set(packages ${CMAKE_CURRENT_BINARY_DIR}/packages)
add_install_test(install ${packages} -DCMAKE_BUILD_TYPE=None)
set_tests_properties(package.install PROPERTIES FIXTURES_SETUP packages)
if(DAPL_SOAK)
  add_install_test(clang ${packages}-clang -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++)
endif()

# The fixture `reference_packages` downloads them, which a test could not do in its namespace.
set(reference_packages ${CMAKE_CURRENT_BINARY_DIR}/reference)
file(MAKE_DIRECTORY ${reference_packages})
dapl_add_test(fixture.reference_packages FIXTURES reference COMMAND
  env --chdir=${reference_packages} apt-get download -qq -o APT::Sandbox::User=root libdapl2 libdapl-dev dapl2-utils)
set_tests_properties(fixture.reference_packages PROPERTIES FIXTURES_SETUP reference_packages)

dapl_add_test(package.debs ISOLATED FIXTURES packages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/debs ${packages})
dapl_add_test(package.debs_over_reference ISOLATED FIXTURES packages reference reference_packages
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/debs-over-reference ${packages} ${reference_packages})
dapl_add_test(package.rpms ISOLATED FIXTURES packages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/rpms ${packages})

dapl_test_program(manual_test SOURCES manual_test.cpp LIBRARIES dapl_util)
target_compile_definitions(manual_test PRIVATE C_COMPILER="${CMAKE_C_COMPILER}")
dapl_add_test(package.manual COMMAND manual_test FIXTURES prefix)
