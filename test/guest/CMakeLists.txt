dapl_add_test(fixture.guest_image COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/image TIMEOUT 900)
set_tests_properties(fixture.guest_image PROPERTIES FIXTURES_SETUP guest_image)

if(DAPL_SANITIZE)
  include(sanitized.cmake)
  return()
endif()

dapl_test_program(guest_test SOURCES guest_test.cpp)
dapl_add_test(guest.launcher COMMAND guest_test TIMEOUT 240 FIXTURES guest_image)
