#pragma once

#include <string>

#include "models/evaluation/evaluation.h"

namespace flowsieve {

// One HTML page. `evaluation` is that of the model on the data set.
std::string evaluation_report(const Evaluation& evaluation, const Model& model,
                              const Dataset& dataset);

}  // namespace flowsieve
