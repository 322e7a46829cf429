add_subdirectory(sa)

add_library(daploscm SHARED
  backend.cpp connection.cpp ia_address.cpp listener.cpp message.cpp reachable_address.cpp stream.cpp)
dapl_provider(daploscm dapl_verbs dapl_soft dapl_sa)
