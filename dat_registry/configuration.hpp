#pragma once

#include <memory>

#include "dat_registry/conf/file.hpp"

namespace dapl::registry {

/// The process's dat.conf. The file is read on first use, and again only if that failed or DAT_OVERRIDE has
/// changed. Its errors are logged once.
std::shared_ptr<const conf::File> configuration();

}  // namespace dapl::registry
