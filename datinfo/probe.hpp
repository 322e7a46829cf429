#pragma once

#include <dat2/udat.h>

#include <memory>

#include "datinfo/report.hpp"

namespace dapl::datinfo {

struct CloseIa {
  void operator()(DAT_IA_HANDLE ia) const { dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG); }
};
/// It takes all its objects with it.
using OpenIa = std::unique_ptr<void, CloseIa>;

/// Its type and subtype.
std::string name_of(DAT_RETURN code);

/// Opens the entry as a program would, makes an endpoint and registers memory. It neither listens nor
/// connects. The result has no `line`.
EntryStatus probe_entry(const std::string& name, const std::vector<RdmaPort>& ports);

}  // namespace dapl::datinfo
