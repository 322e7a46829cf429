#pragma once

#include "datinfo/report.hpp"

/// These silence the libraries' logs, which would only repeat the report; unless the user has asked for them.
namespace dapl::datinfo {

/// Examines each name in dat.conf.
AllEntriesReport report_all_entries();

EntryReport report_entry(const std::string& name);

/// The line that `name` stands for, without opening it.
std::optional<conf::Entry> line_named(const std::string& name);

}  // namespace dapl::datinfo
