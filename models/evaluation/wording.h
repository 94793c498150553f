// How rates, counts and limits are put to people, wherever they appear.
#pragma once

#include <cstdint>
#include <string>

#include "models/chain/certificate.h"

namespace flowsieve {

// To three significant digits: 0.0482%, 5%, 71.3%.
std::string percent(double share);

// 150,897.
std::string with_commas(std::uint64_t count);

// What is being classified.
struct Noun {
  std::string one;
  std::string many;
  std::string heading;
};

Noun noun_for(bool is_table);

// FAR(http), or FAR(tls → http) for a pair.
std::string name_of(const Limit& limit);

}  // namespace flowsieve
