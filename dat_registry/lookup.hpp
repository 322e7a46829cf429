#pragma once

#include <vector>

#include "dat_registry/conf/file.hpp"
#include "dat_registry/failure.hpp"

namespace dapl::registry {

/// The entries that serve `wanted`, in file order: at least one, and all with the same key. That is
/// `wanted`, or else the same with the nearest higher minor version. If `wanted` is thread-safe and no entry
/// is marked so, they are the unmarked ones, and the caller must ask their library. Throws a Failure that
/// says why none does.
std::vector<conf::Entry> entries_for(const conf::File& file, const conf::Key& wanted);

Failure wrong_thread_safety(const conf::Entry& entry, const conf::Key& wanted);

}  // namespace dapl::registry
