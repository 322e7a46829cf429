#pragma once

#include <tuple>

#include "test/conformance/arguments/sample_objects.hpp"

namespace dapl::test {

/// A value that no enum of DAT has, and a bit that no set of flags has.
template <typename Enum>
Enum unknown() {
  return std::bit_cast<Enum>(0x4000);
}

enum class Null { refused, allowed };

/// Short names for the handle types.
namespace kind {
constexpr DAT_HANDLE_TYPE ia = DAT_HANDLE_TYPE_IA;
constexpr DAT_HANDLE_TYPE pz = DAT_HANDLE_TYPE_PZ;
constexpr DAT_HANDLE_TYPE lmr = DAT_HANDLE_TYPE_LMR;
constexpr DAT_HANDLE_TYPE rmr = DAT_HANDLE_TYPE_RMR;
constexpr DAT_HANDLE_TYPE evd = DAT_HANDLE_TYPE_EVD;
constexpr DAT_HANDLE_TYPE cno = DAT_HANDLE_TYPE_CNO;
constexpr DAT_HANDLE_TYPE ep = DAT_HANDLE_TYPE_EP;
constexpr DAT_HANDLE_TYPE srq = DAT_HANDLE_TYPE_SRQ;
constexpr DAT_HANDLE_TYPE psp = DAT_HANDLE_TYPE_PSP;
constexpr DAT_HANDLE_TYPE rsp = DAT_HANDLE_TYPE_RSP;
constexpr DAT_HANDLE_TYPE csp = DAT_HANDLE_TYPE_CSP;
constexpr DAT_HANDLE_TYPE cr = DAT_HANDLE_TYPE_CR;
constexpr std::nullopt_t any = std::nullopt;
}  // namespace kind

Failure not_a(DAT_HANDLE_TYPE kind);

/// The part of Call that does not depend on the function's type.
class Trials {
 protected:
  using Trial = std::pair<std::string, std::function<DAT_RETURN()>>;

  Trials(SampleObjects& samples, const char* name) : samples_(samples), name_(name) {}
  /// Checks that each trial gives `wanted`, and that together they change nothing.
  void check_refused(int position, const std::vector<Trial>& trials, Failure wanted) const;
  void require_success(DAT_RETURN result) const;
  [[nodiscard]] SampleObjects& samples() const { return samples_; }

 private:
  SampleObjects& samples_;
  const char* name_;
};

/// A call with good arguments, of which each check replaces one with a bad value. Positions count from 1, as
/// in DAT's codes.
///
/// The last link of a chain is succeeds(), which proves that nothing else was wrong with the call.
template <typename... Arguments>
class Call : Trials {
  template <int position>
  using Argument = std::tuple_element_t<position - 1, std::tuple<Arguments...>>;

 public:
  Call(SampleObjects& samples, const char* name, DAT_RETURN (*function)(Arguments...),
       std::type_identity_t<Arguments>... good)
      : Trials(samples, name), function_(function), good_(good...) {}

  template <int position>
  [[nodiscard]] Call& refuses(std::initializer_list<Argument<position>> values,
                              Failure wanted = bad_argument(position)) {
    std::vector<Trial> trials;
    for (const auto& value : values) {
      trials.emplace_back("value " + std::to_string(trials.size() + 1), with<position>(value));
    }
    check_refused(position, trials, wanted);
    return *this;
  }

  /// The pointer may not be null.
  template <int position>
  [[nodiscard]] Call& needs() {
    return refuses<position>({nullptr});
  }

  /// The argument must be a live handle of that kind, or of any; after the first, of the same IA too.
  template <int position>
  [[nodiscard]] Call& handle(std::optional<DAT_HANDLE_TYPE> kind, Failure wanted, Null null = Null::refused) {
    std::vector<Trial> trials;
    if (null == Null::refused) trials.emplace_back("a null handle", with<position>(DAT_HANDLE_NULL));
    for (const auto& invalid : samples().invalid_handles(kind, position > 1)) {
      trials.emplace_back(invalid.first, with<position>(invalid.second));
    }
    check_refused(position, trials, wanted);
    return *this;
  }

  /// As above, and expects the kind's own DAT_INVALID_HANDLE subtype.
  template <int position>
  [[nodiscard]] Call& handle(DAT_HANDLE_TYPE kind, Null null = Null::refused) {
    return handle<position>(kind, not_a(kind), null);
  }

  void succeeds() const { require_success(std::apply(function_, good_)); }

 private:
  template <int position>
  [[nodiscard]] std::function<DAT_RETURN()> with(Argument<position> value) const {
    auto arguments = good_;
    std::get<position - 1>(arguments) = value;
    return [function = function_, arguments] { return std::apply(function, arguments); };
  }

  DAT_RETURN (*function_)(Arguments...);
  std::tuple<Arguments...> good_;
};

/// In a test that has SampleObjects named `s`.
#define CALL(function, ...) Call(s, #function, function, __VA_ARGS__)

}  // namespace dapl::test
