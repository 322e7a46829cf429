#pragma once

#include <string>

#include "dat_registry/conf/file.hpp"
#include "dat_registry/failure.hpp"

/// Suggests another entry when the requested one is unavailable.
namespace dapl::registry {

struct Suggestion {
  FailureCause failure_cause;
  std::string advice;
};

/// The suggestion for a name that the file lacks.
Suggestion suggest_for(const conf::File& file, const std::string& name);

/// Adds a substitute entry to a load `failure`, if the entry's library is a provider that we do not ship.
Failure with_substitute(const Failure& failure, const conf::File& file, const conf::Entry& entry);

}  // namespace dapl::registry
