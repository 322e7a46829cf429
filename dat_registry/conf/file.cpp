#include "dat_registry/conf/file.hpp"

#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "common/util/settings.hpp"
#include "common/util/text.hpp"
#include "common/util/words.hpp"
#include "dat_registry/conf/fields.hpp"

namespace dapl::conf {
namespace {

constexpr std::string_view shipped_bytes =
#include "shipped_conf.inc"
    ;

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

File failed(const std::string& path, int error, std::string_view reason) {
  return {.path = path, .failure = text("{}: {}", path, reason), .error = error};
}

bool is_absent(const File& file) { return file.error == ENOENT || file.error == ENOTDIR; }

File failed(const std::string& path, int error) {
  rlimit descriptors{};
  if (error != EMFILE || getrlimit(RLIMIT_NOFILE, &descriptors) != 0)
    return failed(path, error, system_reason(error));
  return failed(path, error, text("all {} descriptors are in use; raise ulimit -n", descriptors.rlim_cur));
}

/// Skips, and so reports, each line that differs from an earlier one only in its device: it could never be
/// used.
Contents without_conflicts(Contents contents) {
  using Choice = std::tuple<std::string_view, std::uint32_t, std::uint32_t, bool, std::string_view>;
  std::map<Choice, const Entry*> firsts;
  Contents kept{.entries = {}, .skipped = std::move(contents.skipped)};
  for (const Entry& entry : contents.entries) {
    const Key& key = entry.key;
    const Choice choice{key.name, key.major, key.minor, key.thread_safe, entry.library};
    const Entry& first = is_offered(entry) ? *firsts.try_emplace(choice, &entry).first->second : entry;
    if (words_of(first.device) == words_of(entry.device)) {
      kept.entries.push_back(entry);
    } else {
      kept.skipped.push_back(
          {entry.line, key.name,
           text("line {} already gives {} to \"{}\"", first.line, key.name, first.device)});
    }
  }
  std::ranges::sort(kept.skipped, {}, &SkippedLine::line);
  return kept;
}

File read_file(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return failed(path, errno);
  // Opening a pipe or a terminal could block for ever.
  if (!S_ISREG(status.st_mode)) return failed(path, EINVAL, "not a regular file");
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > max_file_size)
    return failed(path, EFBIG, text("larger than the limit of {} bytes", max_file_size));

  std::string bytes(size, '\0');
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "re"));
  if (!file) return failed(path, errno);
  bytes.resize(std::fread(bytes.data(), 1, size, file.get()));
  if (std::ferror(file.get()) != 0) return failed(path, errno);

  Contents contents = without_conflicts(parse(bytes));
  if (contents.entries.empty() && bytes.find('\0') != std::string::npos)
    return failed(path, EILSEQ, text("it {}", has_nul_bytes));
  for (Entry& entry : contents.entries) entry.path = path;
  return {.path = path, .contents = std::move(contents), .is_as_shipped = bytes == shipped_bytes};
}

/// A name on a skipped line also counts as taken: its author meant another device than the shipped one.
void add_missing_names(File& file, const File& shipped) {
  std::set<std::string> taken;
  for (const Entry& entry : file.contents.entries) taken.insert(entry.key.name);
  for (const SkippedLine& line : file.contents.skipped) taken.insert(line.name);
  for (const Entry& entry : shipped.contents.entries) {
    if (taken.contains(entry.key.name)) continue;
    file.contents.entries.push_back(entry);
    file.shipped_path = shipped.path;
  }
}

}  // namespace

std::vector<std::string> standard_paths(const std::string& library_folder) {
  std::vector<std::string> paths;
  const auto add = [&](const std::filesystem::path& folder) {
    std::string path = (folder / "dat.conf").lexically_normal();
    if (std::ranges::find(paths, path) == paths.end()) paths.push_back(std::move(path));
  };
  if (!library_folder.empty()) {
    // The etc folders of the build tree and of the install. They differ only if libraries are below lib/.
    add(std::filesystem::path(library_folder) / "../etc");
    const auto own = (std::filesystem::path(library_folder) / DAPL_LIB_TO_ETC).lexically_normal();
    add(own);
    // A package has its etc beside its usr, wherever it is unpacked.
    if (own.parent_path().filename() == "usr") add(own / "../../etc");
  }
  add("/etc");
  add("/etc/rdma");
  return paths;
}

File read_first(const std::vector<std::string>& paths) {
  File file;
  std::vector<std::string> failures;
  for (const std::string& path : paths) {
    file = read_file(path);
    if (file.error == 0) return file;
    failures.push_back(file.failure);
    if (!is_absent(file)) break;
  }
  file.failure = text("cannot read {}", joined(failures, "; "));
  return file;
}

File read_edited_first(const std::vector<std::string>& paths) {
  File first = read_first(paths);
  if (!first.is_as_shipped) return first;
  for (auto path = std::next(std::ranges::find(paths, first.path)); path != paths.end(); ++path) {
    File edited = read_first({*path});
    if (is_absent(edited) || edited.is_as_shipped) continue;
    if (edited.error == 0) add_missing_names(edited, first);
    return edited;
  }
  return first;
}

File read_effective(const std::string& library_folder) {
  const auto chosen = setting::conf_path.raw();
  if (!chosen) return read_edited_first(standard_paths(library_folder));
  File file = read_first({std::string(*chosen)});
  if (file.error != 0) file.failure += text(" (named by {})", setting::conf_path.name());
  return file;
}

std::string paths_of(const File& file) {
  return file.shipped_path.empty() ? file.path : text("{} or {}", file.path, file.shipped_path);
}

std::string describe(const File& file, const SkippedLine& line) {
  return text("{}:{}: line skipped: {}", file.path, line.line, line.cause);
}

}  // namespace dapl::conf
