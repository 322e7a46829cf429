#pragma once

#include "datinfo/check/endpoint.hpp"

namespace dapl::datinfo::check {

DAT_RETURN create_srq(const Ia& ia, DAT_COUNT depth, DAT_SRQ_HANDLE& srq);

/// A connection whose passive side receives from an SRQ. Each message is checked on arrival.
class SrqConnection {
 public:
  SrqConnection(Ia& ia, DAT_SRQ_HANDLE srq, DAT_COUNT messages, DAT_PZ_HANDLE passive_zone = DAT_HANDLE_NULL);

  void post_receives(DAT_COUNT count);
  void send(DAT_COUNT count);

 private:
  DAT_SRQ_HANDLE srq_;
  Buffer source_;
  Buffer target_;
  Endpoint active_;
  Endpoint passive_;
  std::size_t posted_ = 0;
  std::size_t sent_ = 0;
};

}  // namespace dapl::datinfo::check
