#pragma once

#include "datinfo/report.hpp"

/// These functions silence the libraries' logs, which would repeat the report, unless the user has set
/// DAPL_DBG_TYPE.
namespace dapl::datinfo {

/// Probes each name in dat.conf.
AllEntriesReport report_all_entries();

EntryReport report_entry(const std::string& name);

/// The line that `name` stands for, without opening it.
std::optional<conf::Entry> line_named(const std::string& name);

}  // namespace dapl::datinfo
