// Training on a table that is not of flows.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/dataset/dataset.h"
#include "models/training/options.h"

namespace flowsieve {

// The columns that the words name; `default` and `all` name every one. Throws BadRequest.
std::vector<std::string> table_column_pool(std::span<const std::string> words,
                                           const Dataset& table);

// Chooses questions about the columns in `options.features`, and trains a chain on the answers.
Model train_table_model(const Dataset& table, TrainOptions options);

}  // namespace flowsieve
