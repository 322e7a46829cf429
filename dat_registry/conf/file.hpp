#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "dat_registry/conf/parser.hpp"

namespace dapl::conf {

constexpr std::size_t max_file_size = std::size_t{1024} * 1024;

/// The outcome of looking for dat.conf.
struct File {
  std::string path;
  std::string shipped_path = {};  ///< The unedited file that added the names which `path` lacks, if one did.
  Contents contents = {};         ///< Every skipped line is of `path`.
  bool is_as_shipped = false;
  std::string failure = {};  ///< Why nothing was read; empty if `path` was.
  int error = 0;             ///< The errno value behind `failure`.
};

/// Where to look when DAT_OVERRIDE is not set, in order, for a libdat2 that stands in `library_folder`.
std::vector<std::string> standard_paths(const std::string& library_folder);

/// Reads the first of `paths` that exists. If that file is unreadable, no later path is tried.
File read_first(const std::vector<std::string>& paths);

/// As read_first, but a later, edited file takes precedence over an unedited shipped one. The shipped file
/// then adds only the names that the edited file lacks.
File read_edited_first(const std::vector<std::string>& paths);

/// Reads the file that DAT_OVERRIDE names, or else those at the standard paths.
File read_effective(const std::string& library_folder);

/// "PATH", or "PATH or SHIPPED_PATH"
std::string paths_of(const File& file);

/// "PATH:LINE: line skipped: CAUSE"
std::string describe(const File& file, const SkippedLine& line);

}  // namespace dapl::conf
