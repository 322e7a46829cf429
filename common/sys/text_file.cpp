#include "common/sys/text_file.hpp"

#include <array>
#include <cstdio>
#include <memory>

namespace dapl {

bool find_line(const char* path, const std::function<bool(const std::string& line)>& matches) {
  // Not a C++ stream, which cannot be opened close-on-exec.
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path, "re"), std::fclose);
  std::array<char, 4096> line{};
  while (file && std::fgets(line.data(), line.size(), file.get()) != nullptr) {
    if (matches(line.data())) return true;
  }
  return false;
}

}  // namespace dapl
