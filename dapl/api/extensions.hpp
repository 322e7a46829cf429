#pragma once

#include <dat2/dat_ib_extensions.h>

#include <cstdarg>

#include "common/util/non_copyable.hpp"

/// The operations of dat_extension_op that have files of their own. Positions in errors are those in the
/// macros of dat_ib_extensions.h.
namespace dapl::api {

/// The variable arguments, in their order.
class Arguments : NonCopyable {
 public:
  explicit Arguments(va_list list) { va_copy(list_, list); }
  ~Arguments() { va_end(list_); }

  /// An enumeration comes as an int.
  template <typename T>
  T next() {
    return va_arg(list_, T);
  }

 private:
  va_list list_;
};

DAT_RETURN query_counters(DAT_HANDLE handle, Arguments& arguments);
DAT_RETURN print_counters(DAT_HANDLE handle, Arguments& arguments);
DAT_RETURN sample_counters(DAT_HANDLE handle, bool start, Arguments& arguments);

DAT_RETURN open_query(const char* entry_name, Arguments& arguments);
DAT_RETURN close_query(DAT_HANDLE handle);

}  // namespace dapl::api
