#pragma once

#include <string>

namespace flowsieve {

// "a, b, c" for a table of Named rows.
std::string list_names(const auto& table) {
  std::string list;
  for (const auto& row : table) list.append(list.empty() ? "" : ", ").append(row.name);
  return list;
}

}  // namespace flowsieve
