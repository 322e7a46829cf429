#include "dapl/api/boundary.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "common/util/last_failure.hpp"

namespace dapl::api {
namespace {

DAT_RETURN report(const char* entry_name, DAT_RETURN code, Log::Kind kind, const char* cause,
                  FailureCause failure_cause = FailureCause::other) noexcept {
  set_last_failure(cause, failure_cause);
  log(kind, "{}: {}", entry_name, cause);
  return code;
}

const char* forbidding_state(DAT_RETURN code) {
  switch (DAT_GET_SUBTYPE(code)) {
    case DAT_INVALID_STATE_EVD_WAITER:
      return "another thread waits on the EVD";
    case DAT_INVALID_STATE_EVD_UNWAITABLE:
      return "the EVD is unwaitable";
    case DAT_INVALID_STATE_EVD_CONFIG_NOTIFY:
    case DAT_INVALID_STATE_EVD_CONFIG_SOLICITED:
      return "the threshold must be 1, since an unsignalled or solicited queue feeds the EVD";
    case DAT_INVALID_STATE_SRQ_IN_USE:
      return "the endpoint takes its receives from an SRQ";
    case DAT_INVALID_STATE_SRQ_ERROR:
      return "the SRQ has failed";
    case DAT_INVALID_STATE_EP_NOTREADY:
      return "the endpoint has no protection zone";
    default:
      return "the endpoint's state allows no request";
  }
}

const char* data_path_cause(DAT_RETURN code) {
  switch (DAT_GET_TYPE(code)) {
    case DAT_INVALID_HANDLE:
      return "the handle is freed, or of another kind or service type";
    case DAT_INVALID_STATE:
      return forbidding_state(code);
    case DAT_INSUFFICIENT_RESOURCES:
      return DAT_GET_SUBTYPE(code) == DAT_RESOURCE_DEVICE
                 ? "the device refused the work request"
                 : "the queue is full, or has no memory to grow (see ulimit -v)";
    case DAT_QUEUE_FULL:
      return "the EVD is full";
    case DAT_LENGTH_ERROR:
      return "the transfer is too long for the device, or too short for an atomic";
    case DAT_MODEL_NOT_SUPPORTED:
      return "the device lacks this operation";
    case DAT_ABORT:
      return "the object was freed during the wait";
    default:
      return "";
  }
}

}  // namespace

DAT_RETURN record_cause_of(DAT_RETURN code) {
  if (DAT_GET_TYPE(code) == DAT_INVALID_PARAMETER) {
    std::array<char, 64> cause{};
    std::snprintf(cause.data(), cause.size(), "argument %u is null, out of range or not allowed here",
                  DAT_GET_SUBTYPE(code) - DAT_INVALID_ARG1 + 1);
    set_last_failure(cause.data());
  } else if (DAT_GET_TYPE(code) != DAT_TIMEOUT_EXPIRED) {
    set_last_failure(data_path_cause(code));
  }
  return code;
}

DAT_RETURN report_exception(const char* entry_name) {
  try {
    throw;
  } catch (const Error& error) {
    return report(entry_name, error.code(), error.log_kind(), error.what(), error.failure_cause());
  } catch (const std::bad_alloc&) {
    return report(entry_name, failure(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY), Log::errors,
                  out_of_memory, FailureCause::shortage);
  } catch (const std::exception& error) {
    return report(entry_name, failure(DAT_INTERNAL_ERROR), Log::errors, error.what());
  } catch (const abi::__forced_unwind&) {
    throw;
  } catch (...) {
    return report(entry_name, failure(DAT_INTERNAL_ERROR), Log::errors, "an exception of unknown type");
  }
}

Object* find_any(DAT_HANDLE handle) noexcept {
  const HandleSlot* slot = HandlePool::get().slot_of(handle);
  return slot != nullptr && slot->tag != HandleSlot::unused ? slot->object : nullptr;
}

Object* find_inherited(DAT_HANDLE handle, DAT_HANDLE_TYPE type) noexcept {
  // Not through the pool, which a child starts anew. The registry has found our table in this slot.
  const auto* slot = static_cast<const HandleSlot*>(handle);
  return slot->has_kind(type) && slot->creator != getpid() ? slot->object : nullptr;
}

}  // namespace dapl::api
