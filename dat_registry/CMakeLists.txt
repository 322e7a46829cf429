add_library(dat_headers INTERFACE)
target_include_directories(dat_headers INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
install(DIRECTORY include/dat include/dat2 DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

# GNUInstallDirs would send a prefix under /opt to /etc/opt, but an installed tree is to hold its own dat.conf.
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_SYSCONFDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full_conf_folder)
file(RELATIVE_PATH lib_to_etc ${CMAKE_INSTALL_FULL_LIBDIR} ${full_conf_folder})

# Finding and parsing dat.conf. The library keeps no state, so that tools and tests can link it too.
add_library(dat_conf STATIC conf/fields.cpp conf/file.cpp conf/parser.cpp conf/plain_text.cpp)
target_compile_definitions(dat_conf PRIVATE DAPL_LIB_TO_ETC="${lib_to_etc}")
file(READ ${PROJECT_SOURCE_DIR}/dat.conf shipped_conf)
file(CONFIGURE OUTPUT generated/shipped_conf.inc CONTENT "R\"conf(@shipped_conf@)conf\"\n" @ONLY)
target_include_directories(dat_conf PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
dapl_include_own_folder(dat_conf PUBLIC conf)
target_link_libraries(dat_conf PUBLIC dapl_util PRIVATE dat_headers)

add_library(dat2 SHARED
  api/adapters.cpp api/objects.cpp api/registration.cpp api/strerror.cpp api/transfers.cpp
  configuration.cpp failure.cpp loader.cpp lookup.cpp process_state.cpp providers.cpp suggestions.cpp)
target_link_libraries(dat2 PUBLIC dat_headers PRIVATE dapl_util dat_conf Threads::Threads)
dapl_include_own_folder(dat2 PRIVATE)
dapl_shared_library(dat2 libdat2.map EXPORT dapl)

# Other names for -ldat2. DAT 1.2 programs use -ldat, and their headers do the rest.
file(MAKE_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
foreach(name libdapl.so libdat.so)
  file(CREATE_LINK libdat2.so.2 ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name} SYMBOLIC)
  install(FILES ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${name} DESTINATION ${CMAKE_INSTALL_LIBDIR})
endforeach()

configure_file(${PROJECT_SOURCE_DIR}/dat.conf ${PROJECT_BINARY_DIR}/etc/dat.conf COPYONLY)
configure_file(install_dat_conf.cmake.in install_dat_conf.cmake @ONLY)
install(SCRIPT ${CMAKE_CURRENT_BINARY_DIR}/install_dat_conf.cmake)
