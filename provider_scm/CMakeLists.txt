add_subdirectory(path)

add_library(daploscm SHARED connection.cpp ia_address.cpp listener.cpp message.cpp reachable_address.cpp
  stream.cpp transport.cpp)
target_link_libraries(daploscm PRIVATE dapl_core dapl_path dapl_soft)
dapl_shared_library(daploscm exports.map)
dapl_optimise_as_a_whole(daploscm)
