// Triggers the fault that its argument names. The suites would also pass under a sanitizer that sees nothing.

#include <climits>
#include <string_view>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
  const std::string_view fault = argc == 2 ? argv[1] : "";
  std::vector<int> numbers(1, INT_MAX);
  volatile int* number = numbers.data();
  if (fault == "heap-buffer-overflow") number[1] = 0;
  if (fault == "signed integer overflow") *number = *number + 1;
  // Several, since a register may still point to the last.
  for (int i = 0; fault == "detected memory leaks" && i < 8; ++i) number = new int;
  if (fault == "data race") {
    const std::jthread other([&] { *number = 1; });
    *number = 2;
  }
}
