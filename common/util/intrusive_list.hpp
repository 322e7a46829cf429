#pragma once

#include <boost/intrusive/list.hpp>

namespace dapl {

/// Base of what can stand in one IntrusiveList, and join or leave it without allocating.
using ListHook = boost::intrusive::list_base_hook<boost::intrusive::link_mode<boost::intrusive::auto_unlink>>;

template <typename T>
using IntrusiveList = boost::intrusive::list<T, boost::intrusive::constant_time_size<false>>;

}  // namespace dapl
