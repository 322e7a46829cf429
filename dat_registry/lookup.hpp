#pragma once

#include <vector>

#include "dat_registry/conf/file.hpp"
#include "dat_registry/failure.hpp"

namespace dapl::registry {

/// The entries that match `wanted`, in file order: at least one, and all with the same key. The key is
/// `wanted`, or else has the nearest higher minor version. If `wanted` is thread-safe and no entry is marked
/// so, returns the unmarked entries, and the caller must check their library. Throws a Failure that says why
/// no entry matches.
std::vector<conf::Entry> entries_for(const conf::File& file, const conf::Key& wanted);

Failure wrong_thread_safety(const conf::Entry& entry, const conf::Key& wanted);

}  // namespace dapl::registry
