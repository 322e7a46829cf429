#pragma once

#include "test/adapters/preload/state.hpp"

namespace dapl::adapters {

int post_send(ibv_qp* queue_pair, ibv_send_wr* requests, ibv_send_wr** refused);
int post_recv(ibv_qp* queue_pair, ibv_recv_wr* receives, ibv_recv_wr** refused);
int post_srq_recv(ibv_srq* queue, ibv_recv_wr* receives, ibv_recv_wr** refused);

/// An adapter without inline data reads a buffer after the post has returned. So its requests are held back
/// until the next poll, or for a few milliseconds.
void release_held_requests(Locked& state, const ibv_context* context);

}  // namespace dapl::adapters
