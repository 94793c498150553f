// How rates, counts, limits and tables are written for people, wherever they appear.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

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

std::string view_in_words(ViewName view);

// Cells as people will read them. It is laid out as plain text here, and as HTML in the report.
struct TextTable {
  using Line = std::vector<std::string>;

  Line header;
  std::size_t name_columns = 1;  // these come first and are aligned left; numbers are aligned right
  std::vector<Line> lines;
};

// This and `wrap` escape control characters.
std::string lay_out(const TextTable& table);

// Breaks a paragraph into lines for a terminal. Later lines are indented by `hang`.
std::string wrap(std::string_view paragraph, std::size_t hang = 0);

}  // namespace flowsieve
