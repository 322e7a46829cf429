#pragma once

#include "datinfo/check/ia.hpp"

namespace dapl::datinfo::check {

bool has_rmrs(const Ia& ia, DAT_RMR_SCOPE scope);
DAT_RETURN create_rmr(const Ia& ia, DAT_RMR_SCOPE scope, DAT_RMR_HANDLE& rmr);

}  // namespace dapl::datinfo::check
