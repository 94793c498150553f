// Times two pieces of work alternately, so that both meet the same machine.
#pragma once

#include <algorithm>
#include <ctime>
#include <functional>
#include <string>
#include <vector>

#include <fmt/core.h>

namespace flowsieve {

// Does some work, and returns how many items that was.
using Work = std::function<std::size_t()>;

inline std::string spread(std::vector<double> values, int decimals) {
  std::ranges::sort(values);
  return fmt::format("{1:.{0}f} ({2:.{0}f}-{3:.{0}f})", decimals, values[values.size() / 2],
                     values.front(), values.back());
}

inline double nanoseconds_each(const Work& work) {
  const std::clock_t start = std::clock();
  const auto items = static_cast<double>(work());
  return static_cast<double>(std::clock() - start) * (1e9 / CLOCKS_PER_SEC) / items;
}

// Prints a row like those of run.sh.
inline void race(const std::string& title, const Work& first, const Work& second) {
  constexpr int kRounds = 9;
  std::vector<double> firsts;
  std::vector<double> seconds;
  std::vector<double> ratios;
  first();  // warms the caches
  second();
  for (int round = 0; round < kRounds; ++round) {
    firsts.push_back(nanoseconds_each(first));
    seconds.push_back(nanoseconds_each(second));
    ratios.push_back(firsts.back() / seconds.back());
  }
  fmt::print("{:<52} {:>22} {:>22} {:<5} ratio {}\n", title, spread(firsts, 1), spread(seconds, 1),
             "ns", spread(ratios, 2));
}

}  // namespace flowsieve
