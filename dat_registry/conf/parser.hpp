#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

/// dat.conf, as described in docs/configuration.md.
namespace dapl::conf {

/// What a consumer asks for, and what an entry or a registered provider offers.
struct Key {
  std::string name;
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
  bool thread_safe = false;
};

struct Entry {
  Key key;
  bool for_kernel = false;
  bool is_default = false;
  std::string library;
  std::string device;
  std::string path = {};  ///< The entry's file; `parse` leaves it empty.
  std::size_t line = 0;
};

/// Whether the entry can be listed and opened.
inline bool is_offered(const Entry& entry) { return entry.is_default && !entry.for_kernel; }

struct SkippedLine {
  std::size_t line = 0;
  std::string name;  ///< The line's first field, if it could be read.
  std::string cause;
};

struct Contents {
  std::vector<Entry> entries;  ///< In file order, duplicates included.
  std::vector<SkippedLine> skipped;
};

/// Accepts any bytes. A bad line is skipped, and affects no other line.
Contents parse(std::string_view bytes);

}  // namespace dapl::conf
