#include "mpi_bridge/provider/rdm/atomics.hpp"

#include <atomic>
#include <complex>

namespace dapl::bridge::rdm {
namespace {

template <typename T>
constexpr bool is_complex = requires(T value) {
  value.imag();
};
template <typename T>
constexpr bool is_integer = !is_complex<T> && !std::is_floating_point_v<T>;

/// Calls `use` with a value of that type, if there is one.
void with_type(fi_datatype datatype, const auto& use) {
  // clang-format off
  switch (datatype) {
    case FI_INT8: return use(std::int8_t{});
    case FI_UINT8: return use(std::uint8_t{});
    case FI_INT16: return use(std::int16_t{});
    case FI_UINT16: return use(std::uint16_t{});
    case FI_INT32: return use(std::int32_t{});
    case FI_UINT32: return use(std::uint32_t{});
    case FI_INT64: return use(std::int64_t{});
    case FI_UINT64: return use(std::uint64_t{});
    case FI_INT128: return use(__int128_t{});
    case FI_UINT128: return use(__uint128_t{});
    case FI_FLOAT: return use(float{});
    case FI_DOUBLE: return use(double{});
    case FI_LONG_DOUBLE: return use(0.0L);
    case FI_FLOAT_COMPLEX: return use(std::complex<float>{});
    case FI_DOUBLE_COMPLEX: return use(std::complex<double>{});
    case FI_LONG_DOUBLE_COMPLEX: return use(std::complex<long double>{});
    default: return;
  }
  // clang-format on
}

bool compares(fi_op operation) { return operation >= FI_CSWAP && operation <= FI_MSWAP; }

/// The target's new value, or nothing if the type lacks the operation.
template <typename T>
std::optional<T> combine(fi_op operation, T target, T operand, T compare) {
  const T zero{};
  const auto truth = [](bool holds) { return holds ? T{1} : T{0}; };
  // clang-format off
  switch (operation) {
    case FI_LOR: return truth(target != zero || operand != zero);
    case FI_LAND: return truth(target != zero && operand != zero);
    case FI_LXOR: return truth((target != zero) != (operand != zero));
    case FI_ATOMIC_READ: return target;
    case FI_ATOMIC_WRITE: return operand;
    case FI_CSWAP: return compare == target ? operand : target;
    case FI_CSWAP_NE: return compare != target ? operand : target;
    default: break;
  }
  if constexpr (!is_complex<T>) {
    switch (operation) {
      case FI_MIN: return std::min(target, operand);
      case FI_MAX: return std::max(target, operand);
      case FI_CSWAP_LE: return compare <= target ? operand : target;
      case FI_CSWAP_LT: return compare < target ? operand : target;
      case FI_CSWAP_GE: return compare >= target ? operand : target;
      case FI_CSWAP_GT: return compare > target ? operand : target;
      default: break;
    }
  }
  if constexpr (is_integer<T>) {
    T wrapped{};
    switch (operation) {
      case FI_SUM: __builtin_add_overflow(target, operand, &wrapped); return wrapped;
      case FI_PROD: __builtin_mul_overflow(target, operand, &wrapped); return wrapped;
      case FI_BOR: return static_cast<T>(target | operand);
      case FI_BAND: return static_cast<T>(target & operand);
      case FI_BXOR: return static_cast<T>(target ^ operand);
      case FI_MSWAP: return static_cast<T>((operand & compare) | (target & ~compare));
      default: break;
    }
  } else {
    if (operation == FI_SUM) return target + operand;
    if (operation == FI_PROD) return target * operand;
  }
  // clang-format on
  return std::nullopt;
}

template <typename T>
T element_of(const std::byte* bytes) {
  T value{};
  std::memcpy(static_cast<void*>(&value), bytes, sizeof value);
  return value;
}

/// Returns the old value. Up to 8 aligned bytes change atomically also for other processes that share the
/// memory, and all else for this domain.
template <typename T>
T update(std::byte* place, fi_op operation, T operand, T compare) {
  if constexpr (sizeof(T) <= 8) {
    if (address_of(place) % sizeof(T) == 0) {
      const std::atomic_ref word(*reinterpret_cast<T*>(place));
      T old = word.load();
      while (operation != FI_ATOMIC_READ &&
             !word.compare_exchange_weak(old, *combine(operation, old, operand, compare))) {
      }
      return old;
    }
  }
  const T old = element_of<T>(place);
  const T changed = *combine(operation, old, operand, compare);
  if (operation != FI_ATOMIC_READ) std::memcpy(place, &changed, sizeof changed);
  return old;
}

}  // namespace

std::size_t atomic_size(AtomicCall call, fi_datatype datatype, fi_op operation) noexcept {
  if (compares(operation) != (call == AtomicCall::compare) ||
      (operation == FI_ATOMIC_READ && call == AtomicCall::plain))
    return 0;
  std::size_t size = 0;
  with_type(datatype, [&](auto zero) { size = combine(operation, zero, zero, zero) ? sizeof zero : 0; });
  return size;
}

AtomicOutcome execute_atomic(bridge::Domain& domain, Payload packet) {
  constexpr const char* malformed = "the peer has sent a malformed atomic";
  require(packet.size() >= sizeof(AtomicRequest), FI_EIO, malformed);
  const auto request = element_of<AtomicRequest>(packet.data());
  const Payload operands = packet.subspan(sizeof request);
  const auto datatype = static_cast<fi_datatype>(request.datatype);
  const auto operation = static_cast<fi_op>(request.operation);
  const AtomicCall fetching = compares(operation) ? AtomicCall::compare : AtomicCall::fetch;
  const std::size_t length =
      request.count * atomic_size(request.fetches != 0 ? fetching : AtomicCall::plain, datatype, operation);
  const bool writes = operation != FI_ATOMIC_READ;
  require(length > 0 && length <= max_atomic_bytes &&
              operands.size() == (writes ? length : 0) + (compares(operation) ? length : 0),
          FI_EIO, malformed);

  Bytes fetched(request.fetches != 0 ? length : 0);
  const auto execute = [&]<typename T>(T zero) {
    for (std::size_t offset = 0; offset < length; offset += sizeof(T)) {
      const T old = update(reinterpret_cast<std::byte*>(request.address) + offset, operation,
                           writes ? element_of<T>(&operands[offset]) : zero,
                           compares(operation) ? element_of<T>(&operands[length + offset]) : zero);
      if (!fetched.empty()) std::memcpy(&fetched[offset], &old, sizeof old);
    }
  };
  const std::uint64_t access = (writes ? FI_REMOTE_WRITE : 0) | (fetched.empty() ? 0 : FI_REMOTE_READ);
  if (!domain.use_region({request.address, length, request.key}, access,
                         [&] { with_type(datatype, execute); }))
    return {FI_EACCES, 0, {}};
  return {0, length, std::move(fetched)};
}

}  // namespace dapl::bridge::rdm
