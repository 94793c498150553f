#pragma once

#include <string>
#include <vector>

namespace flowsieve {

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
