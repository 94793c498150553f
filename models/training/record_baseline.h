#pragma once

#include <span>

#include "models/chain/model.h"
#include "models/dataset/dataset.h"

namespace flowsieve {

// Runs the finished model over some of these flows, evenly spread.
Baseline record_baseline(const Model& model, const Dataset& dataset, std::span<const Row> rows);

}  // namespace flowsieve
