#pragma once

#include <string>
#include <vector>

namespace flowsieve {

struct ClassifyOptions {
  std::vector<std::string> inputs;
  std::string model;   // empty for the shipped one
  std::string format;  // empty to go by the output's name
  std::string output;
};

void classify(const ClassifyOptions& options);

}  // namespace flowsieve
