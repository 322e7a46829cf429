#pragma once

#include "datinfo/check/ia.hpp"

namespace dapl::datinfo::check {

enum class Operation { send, write, read };

/// Makes one transfer of each size, and checks the data and the guard bytes around it.
void transfer_sizes(Ia& ia, Operation operation, const std::vector<std::size_t>& sizes);

}  // namespace dapl::datinfo::check
