#include "datinfo/layout.hpp"

#include <algorithm>

namespace dapl::datinfo {

std::string table(const std::vector<Words>& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const Words& row : rows) {
    widths.resize(std::max(widths.size(), row.size()), 1);
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string out;
  for (const Words& row : rows) {
    std::string cells;
    for (std::size_t i = 0; i < row.size(); ++i)
      cells += text("{:{}}", row[i].empty() ? "-" : row[i], i + 1 < row.size() ? widths[i] + 2 : 1);
    out += line("{}{}", indent, cells);
  }
  return out;
}

}  // namespace dapl::datinfo
