add_library(fake_library MODULE fake_library.cpp)
target_include_directories(fake_library PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fake_library PRIVATE dat_headers)
# Not beside libdat2, where real providers are.
set_target_properties(fake_library PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# Linked as C++ so that a sanitizer's runtime is complete for the libraries that it loads.
add_executable(registry_probe probe.c)
target_link_libraries(registry_probe PRIVATE dat_headers ${CMAKE_DL_LIBS})
set_target_properties(registry_probe PROPERTIES LINKER_LANGUAGE CXX)

dapl_test_program(registry_test
  SOURCES concurrency_test.cpp conf_file_test.cpp diagnostics_test.cpp dispatch_test.cpp fake_provider.cpp
          install_test.cpp messages_test.cpp mixed_stack_test.cpp open_test.cpp parser_test.cpp strerror_test.cpp
          thread_safety_test.cpp
  LIBRARIES dat2 dat_conf dapl_util)
target_compile_definitions(registry_test PRIVATE
  CMAKE_PROGRAM="${CMAKE_COMMAND}"
  FAKE_LIBRARY="$<TARGET_FILE:fake_library>"
  PROBE_PROGRAM="$<TARGET_FILE:registry_probe>")
set_target_properties(registry_test PROPERTIES ENABLE_EXPORTS ON)  # For fake_library.
add_dependencies(registry_test daplofa daploscm fake_library registry_probe)

foreach(topic parser file open dispatch strerror threads messages)
  dapl_add_test(registry.${topic} COMMAND registry_test [${topic}])
endforeach()
dapl_add_test(registry.diagnostics COMMAND registry_test [diagnostics] ISOLATED)
dapl_add_test(registry.thread_safety COMMAND registry_test [thread-safety] ISOLATED)
dapl_add_test(registry.install COMMAND registry_test [install] ISOLATED)  # For the right to mount.
dapl_add_test(registry.shipped_conf COMMAND registry_test [reference] FIXTURES reference)
dapl_add_test(registry.their_providers COMMAND registry_test [their-providers] GUEST FIXTURES reference)
dapl_add_test(registry.their_registry COMMAND registry_test [their-registry] GUEST FIXTURES reference)
