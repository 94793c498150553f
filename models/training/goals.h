// From what the user asked for to what each stage must achieve.
#pragma once

#include <string_view>
#include <vector>

#include "models/dataset/dataset.h"
#include "models/evaluation/curve.h"
#include "models/training/options.h"

namespace flowsieve {

struct Goal {
  ClassId label{};
  std::vector<Constraint> constraints;
};

// These throw BadRequest.
double parse_percent(std::string_view text);
LimitRequest parse_limit(Rate rate, std::string_view text);

// One for each class, the most frequent first. A limit that names a class replaces the same rate's
// limit for every class.
std::vector<Goal> make_goals(const Dataset& dataset, const TrainOptions& options);

Limit limit_of(const Constraint& constraint, const ClassNames& names);

}  // namespace flowsieve
