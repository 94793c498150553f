#pragma once

#include <string>
#include <vector>

#include "cli/labels/labeller.h"
#include "models/dataset/dataset.h"
#include "models/dataset/flow_table.h"

namespace flowsieve {

struct LabelledInputs {
  std::vector<std::string> paths;
  std::string label = "dpi";  // for captures
};

// For a caller that wants more of each row than a data set keeps.
struct LoadHooks {
  std::function<std::unique_ptr<Labeller>(const std::string&)> labeller = make_labeller;
  std::function<void(const CsvReader&, CsvReader::Cells, bool kept)> on_row = [](auto&&...) {};
};

// Whether there is a capture, or the first table has the columns of a window.
bool holds_flows(const Inputs& inputs);

// Adds the tables and captures that were found to a data set of either kind, and tells the user
// what it left out. Throws if that is everything.
Dataset load_dataset(const LabelledInputs& inputs, Inputs found, Dataset dataset, TableNeeds needs,
                     const LoadHooks& hooks);

}  // namespace flowsieve
