#pragma once

#include "datinfo/check/ia.hpp"

namespace dapl::datinfo::check {

enum class Operation { send, write, read };

/// Makes one transfer of each size, and checks its bytes and their neighbours.
void transfer_sizes(Ia& ia, Operation operation, const std::vector<std::size_t>& sizes);

}  // namespace dapl::datinfo::check
