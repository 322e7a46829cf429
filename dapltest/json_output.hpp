#pragma once

#include <cstdint>
#include <exception>
#include <string>
#include <utility>
#include <variant>
#include <vector>

/// What --json prints: one object on a line for each of a server's events, and one that sums up the run.
namespace dapltest {

using JsonFields =
    std::vector<std::pair<std::string, std::variant<bool, std::uint64_t, double, std::string>>>;

JsonFields operator+(JsonFields front, const JsonFields& back);

/// The verdict and the cause.
JsonFields json_fields(const std::exception& failure);

/// Prints at once. Thread-safe.
void print_event(const std::string& name, const JsonFields& fields);

/// Only the main thread may build and print the summary. A result covers one size, limit test or case.
void add_to_summary(const JsonFields& fields);
void add_result(JsonFields fields);
void print_summary(bool passed);

}  // namespace dapltest
