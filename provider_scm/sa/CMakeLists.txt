# Path queries to the InfiniBand subnet administrator. They need no HCA, so datinfo links them too.
pkg_check_modules(ibumad REQUIRED IMPORTED_TARGET GLOBAL libibumad)

dapl_layer(dapl_sa STATIC ON dapl_device PkgConfig::ibumad SOURCES
  mad_port.cpp path_record.cpp path_resolver.cpp subnet_port.cpp)
