#pragma once

#include <optional>
#include <string>

#include "cli/commands/labelled_inputs.h"
#include "models/evaluation/evaluation.h"

namespace flowsieve {

struct EvaluateArguments {
  LabelledInputs inputs;
  std::string model;  // empty for the shipped one
  std::optional<PeriodKind> by;
  std::string format = "table";
  std::string report;
};

void evaluate(const EvaluateArguments& arguments);

}  // namespace flowsieve
