#pragma once

#include <string>

#include "dat_registry/conf/file.hpp"
#include "dat_registry/failure.hpp"

/// Which entry to use in place of one that cannot be had.
namespace dapl::registry {

struct Suggestion {
  FailureCause failure_cause;
  std::string advice;
};

/// For a name that the file lacks.
Suggestion suggest_for(const conf::File& file, const std::string& name);

/// `failure` to load the entry's library; with the entry to use instead, if that is a provider we do not
/// ship.
Failure with_substitute(const Failure& failure, const conf::File& file, const conf::Entry& entry);

}  // namespace dapl::registry
