#pragma once

#include <string>
#include <vector>

#include "models/dataset/dataset.h"
#include "models/dataset/flow_table.h"

namespace flowsieve {

struct LabelledInputs {
  std::vector<std::string> paths;
  std::string label = "dpi";  // for captures
};

// Reads tables and captures into one data set, and tells the user what it left out. Throws if that
// is everything.
Dataset load_dataset(const LabelledInputs& inputs, TableNeeds needs);

}  // namespace flowsieve
