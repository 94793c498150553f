#pragma once

#include <set>
#include <string>

namespace flowsieve {

// What policy must know of a model for as long as any flow has a verdict from it.
struct ModelRecord {
  std::string id;
  bool shipped = false;
  std::set<std::string> classes;
  std::set<std::string> certified;  // those of them with a certified limit
};

}  // namespace flowsieve
