#pragma once

/// Which sanitizer this build has. main() skips the cases tagged [no_asan] or [no_tsan].
namespace dapl::test {

#ifdef DAPL_WITH_ASAN
constexpr bool with_asan = true;
#else
constexpr bool with_asan = false;
#endif

#ifdef DAPL_WITH_TSAN
constexpr bool with_tsan = true;
#else
constexpr bool with_tsan = false;
#endif

}  // namespace dapl::test
