dapl_layer(dapl_hca OBJECT ON dapl_cm SOURCES cm_thread.cpp hca.cpp status_socket.cpp)
# Old MPIs replace malloc and lack its aligned forms.
target_compile_definitions(dapl_hca PRIVATE BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC)
