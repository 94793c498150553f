// From what the user asked for to what each stage must achieve.
#pragma once

#include <string_view>
#include <vector>

#include "models/dataset/dataset.h"
#include "models/statistics/curves.h"
#include "models/training/options.h"

namespace flowsieve {

// A class, and the limits that its stages must keep together.
struct StageSpec {
  ClassId label{};
  std::vector<Constraint> constraints;
  bool by_rhythm = false;  // and by no window
  bool waits = false;      // for the look at rhythm, since its flows begin as calls do
};

// One for each class, the most frequent first. A limit that names a class replaces the same rate's
// limit for every class.
std::vector<StageSpec> stage_specs(const Dataset& dataset, const TrainOptions& options);

Limit limit_of(const Constraint& constraint, const ClassNames& names);

// One way of labelling the data set's rows, and a chain to learn for it. The classes are one task,
// and the large-flow stage is another.
struct Task {
  ClassNames names;
  std::vector<ClassId> labels;
  std::vector<StageSpec> specs;
  std::vector<ClassId> first;  // the classes that the chain must begin with
};

}  // namespace flowsieve
