# Containers, text, errors, the log and the settings.
dapl_layer(dapl_util STATIC ON dat_headers ${CMAKE_DL_LIBS} SOURCES
  error.cpp last_failure.cpp log.cpp settings.cpp standard_error.cpp text.cpp ucm_address.cpp words.cpp)
# Only fmt's headers: text.cpp holds the one copy of its code.
target_include_directories(dapl_util SYSTEM PUBLIC ${DAPL_BOOST_INCLUDE_DIR}
  $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
set_source_files_properties(text.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_DEFINITIONS FMT_HEADER_ONLY)
