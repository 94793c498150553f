// Made-up tables whose rules are known, and ways to read what commands print of them.
#pragma once

#include <random>
#include <string>

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "tests/support/process.h"

namespace flowsieve::test {

// Sorted by label. A disk has failed when it runs hot, is of the maker "acme", or reports no
// errors at all. `serial` and `noise` say nothing.
inline std::string disk_table(int good, int failed, unsigned seed) {
  std::mt19937 random(seed);
  std::string table = "Serial,Temperature,maker,errors,noise,label\n";
  for (int row = 0; row < failed + good; ++row) {
    const int fault = row < failed ? row % 3 : -1;
    const std::string usual_maker = random() % 2 == 0 ? "bolt" : "core";
    table += "sn" + std::to_string(random()) + ',';
    table += std::to_string((fault == 0 ? 60 : 25) + random() % 15) + ',';
    table += (fault == 1 ? "acme" : usual_maker) + ',';
    table += (fault == 2 ? "" : std::to_string(random() % 5)) + ',';
    table += std::to_string(random() % 1000) + (row < failed ? ",failed\n" : ",good\n");
  }
  return table;
}

inline nlohmann::json json_of(const Finished& finished) {
  EXPECT_EQ(finished.status, 0) << finished.err;
  return nlohmann::json::parse(finished.out);
}

}  // namespace flowsieve::test
