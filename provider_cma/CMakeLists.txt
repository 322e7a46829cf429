pkg_check_modules(rdmacm REQUIRED IMPORTED_TARGET librdmacm)

add_library(daplofa SHARED
  backend.cpp channel.cpp connection.cpp ia_address.cpp listener.cpp wire.cpp)
dapl_provider(daplofa dapl_verbs PkgConfig::rdmacm)
