#pragma once

#include <cstdint>
#include <cstdlib>
#include <span>
#include <stdexcept>
#include <string_view>

namespace flowsieve::fuzz {

// Each target defines this. Refusing the input by std::runtime_error is no finding.
void run(std::span<const std::uint8_t> input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

inline std::string_view as_text(std::span<const std::uint8_t> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace flowsieve::fuzz

// NOLINTNEXTLINE(readability-identifier-naming, misc-definitions-in-headers): libFuzzer's entry
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    flowsieve::fuzz::run({data, size});
  } catch (const std::runtime_error& refusal) {
    flowsieve::fuzz::require(*refusal.what() != '\0');
  }
  return 0;
}
