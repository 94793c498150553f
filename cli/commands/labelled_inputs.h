// Loads tables and captures into a data set, for `train`, `evaluate` and `compare`.
#pragma once

#include <string>
#include <vector>

#include "cli/commands/commands.h"
#include "cli/labels/labeller.h"
#include "models/baselines/methods.h"
#include "models/dataset/dataset.h"
#include "models/dataset/flow_table.h"

namespace flowsieve {

struct LabelledInputs {
  std::vector<std::string> paths;
  std::string label = "dpi";  // for captures
};

void add_labelled_inputs(CLI::App& command, LabelledInputs& inputs);

// Adds the tables and captures that were found to a data set of either kind, and gives the number
// of rows added. Tells the user what it left out, and throws if that is everything. With `keys`,
// it also notes each row's port and has libndpi inspect the captures, whatever gives the labels.
std::size_t load_into(Dataset& dataset, const LabelledInputs& inputs, Inputs found,
                      TableNeeds needs, LookupKeys* keys = nullptr);

}  // namespace flowsieve
