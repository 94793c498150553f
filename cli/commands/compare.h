#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands/train.h"

namespace flowsieve {

struct CompareArguments {
  TrainArguments training;
  std::optional<Kernel> kernel;
  std::vector<std::string> test;
  std::vector<std::string> methods;  // empty for all that apply
  std::optional<std::size_t> sample;
  std::string format;
  std::string report;
};

void compare(const CompareArguments& arguments);

}  // namespace flowsieve
