#pragma once

#include <pthread.h>

#include "common/util/cancellation_shield.hpp"
#include "common/util/error.hpp"
#include "dapl/core/ia/ia.hpp"

/// The C boundary: handles become objects on the way in, and errors become return codes on the way out.
namespace dapl::api {

constexpr DAT_RETURN bad_handle(DAT_RETURN_SUBTYPE subtype) { return failure(DAT_INVALID_HANDLE, subtype); }

/// The code for the exception being handled. Records and logs its cause; lets a thread's cancellation pass.
DAT_RETURN report_exception(const char* entry_name);

/// Records the cause that `code` stands for on the data path, and returns `code`. Routine outcomes record
/// none.
[[gnu::cold]] DAT_RETURN record_cause_of(DAT_RETURN code);

/// For the result of a call that returns its failures and does not throw them, so that dapl_last_failure is
/// never an earlier call's.
inline DAT_RETURN with_cause(DAT_RETURN code) {
  return code == DAT_SUCCESS || DAT_GET_TYPE(code) == DAT_QUEUE_EMPTY ? code : record_cause_of(code);
}

template <auto call, typename... Arguments>
DAT_RETURN recording_cause(Arguments... arguments) {
  return with_cause(call(arguments...));
}

/// The name of the entry that a handle with which the registry has called us belongs to.
inline const char* entry_name_of(DAT_HANDLE handle) {
  return static_cast<const HandleSlot*>(handle)->provider->device_name;
}

template <typename Call>
[[gnu::noinline]] DAT_RETURN translating_errors(const char* entry_name, const Call& call, bool cancellable) {
  try {
    return call(cancellable);
  } catch (...) {
    return report_exception(entry_name);
  }
}

/// Runs `call` with cancellation held off, and tells `call` whether the caller allows cancellation.
template <typename Call>
DAT_RETURN shielded(const char* entry_name, const Call& call) {
  return shielded_from_cancellation(
      [&](bool cancellable) { return translating_errors(entry_name, call, cancellable); });
}

/// The subtype of DAT_INVALID_HANDLE for a first argument of this kind.
constexpr DAT_RETURN_SUBTYPE subtype_for(DAT_HANDLE_TYPE type) {
  switch (type) {
    case DAT_HANDLE_TYPE_CR:
      return DAT_INVALID_HANDLE_CR;
    case DAT_HANDLE_TYPE_EP:
      return DAT_INVALID_HANDLE_EP;
    case DAT_HANDLE_TYPE_EVD:
      return DAT_INVALID_HANDLE_EVD_REQUEST;
    case DAT_HANDLE_TYPE_IA:
      return DAT_INVALID_HANDLE_IA;
    case DAT_HANDLE_TYPE_LMR:
      return DAT_INVALID_HANDLE_LMR;
    case DAT_HANDLE_TYPE_PSP:
      return DAT_INVALID_HANDLE_PSP;
    case DAT_HANDLE_TYPE_PZ:
      return DAT_INVALID_HANDLE_PZ;
    case DAT_HANDLE_TYPE_RMR:
      return DAT_INVALID_HANDLE_RMR;
    case DAT_HANDLE_TYPE_RSP:
      return DAT_INVALID_HANDLE_RSP;
    case DAT_HANDLE_TYPE_CNO:
      return DAT_INVALID_HANDLE_CNO;
    case DAT_HANDLE_TYPE_SRQ:
      return DAT_INVALID_HANDLE_SRQ;
    case DAT_HANDLE_TYPE_CSP:
      return DAT_INVALID_HANDLE_CSP;
    default:
      return DAT_INVALID_HANDLE1;
  }
}

template <typename T>
constexpr DAT_RETURN not_a = bad_handle(subtype_for(T::handle_type));

/// Runs `call` on the T that `handle` names. `call` throws to fail.
template <typename T, typename Call>
DAT_RETURN with(DAT_HANDLE handle, const Call& call) {
  return shielded(entry_name_of(handle), [&](bool /*cancellable*/) -> DAT_RETURN {
    T* object = find<T>(handle);
    require(object != nullptr, not_a<T>, "the handle is freed, or of another kind");
    call(*object);
    return DAT_SUCCESS;
  });
}

/// Keeps the HCA of the T that `handle` names alive, even if another thread closes the IA.
template <typename T>
std::shared_ptr<Hca> hca_of(DAT_HANDLE handle) {
  const HandleGuard<T> object(handle);
  require(bool{object}, not_a<T>, "the handle is freed, or of another kind");
  return object->ia().hca();
}

/// On the CM thread, where another thread's task may have freed the object meanwhile.
template <typename T>
T& find_again(DAT_HANDLE handle, const Hca& hca) {
  T* object = find<T>(handle);
  if (object == nullptr || object->ia().hca().get() != &hca)
    throw Error::quiet(not_a<T>, "the handle is freed");
  return *object;
}

/// As `with`, on the CM thread, and again until `step` returns true.
template <typename T, typename Step>
DAT_RETURN on_cm_thread_until(DAT_HANDLE handle, const Step& step) {
  return shielded(entry_name_of(handle), [&](bool /*cancellable*/) -> DAT_RETURN {
    const std::shared_ptr<Hca> hca = hca_of<T>(handle);
    hca->thread().call_until([&] { return step(find_again<T>(handle, *hca)); });
    return DAT_SUCCESS;
  });
}

/// As `with`, on the CM thread.
template <typename T, typename Call>
DAT_RETURN on_cm_thread(DAT_HANDLE handle, const Call& call) {
  return on_cm_thread_until<T>(handle, [&](T& object) {
    call(object);
    return true;
  });
}

/// The T of `ia` that a further argument names.
template <typename T>
T& argument(const IaContext& ia, DAT_HANDLE handle, DAT_RETURN refusal = not_a<T>) {
  T* object = find<T>(handle);
  if (object == nullptr || &object->ia() != &ia)
    throw Error::quiet(refusal, "a handle is freed, of another kind or of another IA");
  return *object;
}

/// As `argument`, but null for a null handle.
template <typename T>
T* optional_argument(const IaContext& ia, DAT_HANDLE handle, DAT_RETURN refusal = not_a<T>) {
  return handle == DAT_HANDLE_NULL ? nullptr : &argument<T>(ia, handle, refusal);
}

/// Where the result goes that argument number `position` points to.
template <typename T>
T& output(T* pointer, int position) {
  require(pointer != nullptr, bad_argument(position), "the place for a result is null");
  return *pointer;
}

/// For a result that the caller may do without.
template <typename T, typename Value>
void set_if_wanted(T* place, Value value) {
  if (place != nullptr) *place = value;
}

/// The live object of any kind that `handle` names, or null.
Object* find_any(DAT_HANDLE handle) noexcept;

/// Any dat_*_query. The whole structure is filled, whatever the mask.
template <typename T, typename Mask, typename Parameters>
DAT_RETURN query(DAT_HANDLE handle, Mask /*mask*/, Parameters* parameters) {
  return with<T>(handle, [&](T& object) { output(parameters, 3) = object.query(); });
}

/// The object of this kind that `handle` named in the process that this one was forked from; otherwise null.
/// Only the object's constant members may be read, since its locks may have been held.
Object* find_inherited(DAT_HANDLE handle, DAT_HANDLE_TYPE type) noexcept;

/// The pid guard. Every call that frees goes through here: in a forked child, a free succeeds and touches
/// nothing.
template <typename T, typename Free>
DAT_RETURN unless_inherited(DAT_HANDLE handle, const Free& free) {
  return find_inherited(handle, T::handle_type) != nullptr ? DAT_RETURN{DAT_SUCCESS} : free();
}

inline void destroy(Object& object) noexcept { Ia::owner_of(object).objects().destroy(object); }

/// Frees a T on the CM thread, unless `check` throws.
template <typename T, typename Check>
DAT_RETURN free_on_cm_thread(DAT_HANDLE handle, const Check& check) {
  return unless_inherited<T>(handle, [&] {
    return on_cm_thread<T>(handle, [&](T& object) {
      check(object);
      destroy(object);
    });
  });
}

/// Each group of calls enters itself into the provider's table.
void add_ia_calls(DAT_PROVIDER& table);
void add_memory_calls(DAT_PROVIDER& table);
void add_event_calls(DAT_PROVIDER& table);
void add_endpoint_calls(DAT_PROVIDER& table);
void add_connection_calls(DAT_PROVIDER& table);
void add_transfer_calls(DAT_PROVIDER& table);
void add_srq_calls(DAT_PROVIDER& table);
void add_extension_calls(DAT_PROVIDER& table);

}  // namespace dapl::api
