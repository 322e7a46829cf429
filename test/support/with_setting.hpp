#pragma once

#include <cstdlib>
#include <string>

#include "test/support/checked.hpp"

namespace dapl::test {

/// Sets an environment variable until destroyed. Construct it before any IA is open: setenv is not
/// thread-safe.
class WithSetting {
 public:
  WithSetting(const char* name, const std::string& value) : name_(name) {
    checked(setenv(name, value.c_str(), 1), "setenv");
  }
  WithSetting(const WithSetting&) = delete;
  WithSetting& operator=(const WithSetting&) = delete;
  ~WithSetting() { unsetenv(name_); }

 private:
  const char* name_;
};

}  // namespace dapl::test
