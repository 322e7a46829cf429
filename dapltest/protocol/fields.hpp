#pragma once

#include <algorithm>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "dapltest/failure.hpp"

/// Reads and writes the fields of a message one after another, whatever the host's byte order.
namespace dapltest {

using Bytes = std::span<std::uint8_t>;
using ConstBytes = std::span<const std::uint8_t>;

/// Removes the first `size` bytes from `rest`, and returns them.
template <typename Span>
Span take_field(Span& rest, std::size_t size) {
  if (size > rest.size()) throw ProtocolError("a message is too short");
  const Span field = rest.first(size);
  rest = rest.subspan(size);
  return field;
}

/// Converts between the host's byte order and `order`, in either direction.
template <std::unsigned_integral Integer>
Integer convert_order(Integer value, std::endian order) {
  return order == std::endian::big ? boost::endian::native_to_big(value)
                                   : boost::endian::native_to_little(value);
}

class FieldWriter {
 public:
  /// Clears `message`, so that whatever is skipped or left over is zero.
  explicit FieldWriter(Bytes message, std::endian order = std::endian::little)
      : rest_(message), order_(order) {
    std::fill(message.begin(), message.end(), 0);
  }

  void u32(std::uint32_t value) { integer(value); }
  void u64(std::uint64_t value) { integer(value); }
  void flag(bool value) { u32(value ? 1 : 0); }
  void skip(std::size_t size) { take_field(rest_, size); }

  /// Cuts `value` short if the terminating NUL would not fit.
  void string(std::string_view value, std::size_t size) {
    const std::string_view kept = value.substr(0, size - 1);
    std::copy(kept.begin(), kept.end(), take_field(rest_, size).begin());
  }

 private:
  void integer(std::unsigned_integral auto value) {
    const auto wire = convert_order(value, order_);
    std::memcpy(take_field(rest_, sizeof wire).data(), &wire, sizeof wire);
  }

  Bytes rest_;
  std::endian order_;
};

class FieldReader {
 public:
  explicit FieldReader(ConstBytes message, std::endian order = std::endian::little)
      : rest_(message), order_(order) {}

  std::uint32_t u32() { return integer<std::uint32_t>(); }
  std::uint64_t u64() { return integer<std::uint64_t>(); }
  /// Any value but zero is true: big-endian peers leave some flags in their own order.
  bool flag() { return u32() != 0; }
  void skip(std::size_t size) { take_field(rest_, size); }

  /// Safe to print: whatever is not printable ASCII becomes '?'.
  std::string string(std::size_t size) {
    std::string value;
    for (const std::uint8_t byte : take_field(rest_, size)) {
      if (byte == 0) break;
      value += byte >= ' ' && byte <= '~' ? static_cast<char>(byte) : '?';
    }
    return value;
  }

 private:
  template <std::unsigned_integral Integer>
  Integer integer() {
    Integer wire = 0;
    std::memcpy(&wire, take_field(rest_, sizeof wire).data(), sizeof wire);
    return convert_order(wire, order_);
  }

  ConstBytes rest_;
  std::endian order_;
};

}  // namespace dapltest
