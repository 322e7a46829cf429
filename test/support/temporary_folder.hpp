#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace dapl::test {

/// A new, empty folder, which the destructor removes with its contents.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Writes a file, making the folders that `name` leads through, and returns its full path.
  std::filesystem::path write(const std::filesystem::path& name, std::string_view content);

 private:
  std::filesystem::path path_;
};

/// The whole content of a file. Throws if it cannot be opened.
std::string read_file(const std::filesystem::path& file);

}  // namespace dapl::test
