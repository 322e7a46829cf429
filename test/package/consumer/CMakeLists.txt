# Somebody else's project. It fetches dapl if DAPL_URL is set, and otherwise finds an installed one.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C)
include(CTest)
include(GNUInstallDirs)

if(DAPL_URL)
  include(FetchContent)
  FetchContent_Declare(dapl GIT_REPOSITORY ${DAPL_URL} GIT_TAG main SOURCE_DIR ${DAPL_SOURCES})
  FetchContent_MakeAvailable(dapl)
  if(TARGET dapl_test_support)
    message(FATAL_ERROR "dapl took this project's BUILD_TESTING for its own")
  endif()
else()
  find_package(dapl 0.1 REQUIRED)
endif()

add_executable(example example.c)  # The tests copy it here from docs/.
target_link_libraries(example PRIVATE dapl::dat2)
set_target_properties(example PROPERTIES INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
install(TARGETS example)
