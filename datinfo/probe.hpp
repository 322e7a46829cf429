#pragma once

#include <dat2/udat.h>

#include <memory>

#include "datinfo/report.hpp"

namespace dapl::datinfo {

struct CloseIa {
  void operator()(DAT_IA_HANDLE ia) const { dat_ia_close(ia, DAT_CLOSE_ABRUPT_FLAG); }
};
/// An open IA. The abrupt close frees all its objects.
using OpenIa = std::unique_ptr<void, CloseIa>;

/// The names of the code's type and subtype.
std::string name_of(DAT_RETURN code);

/// Opens the entry as a program would, creates an endpoint and registers memory, but neither listens nor
/// connects. The result has no `line`.
EntryStatus probe_entry(const std::string& name, const std::vector<RdmaPort>& ports);

}  // namespace dapl::datinfo
