#pragma once

#include <vector>

#include "models/training/goals.h"

namespace flowsieve {

// One way of labelling the data set's rows, and a chain to learn for it. The classes are one task,
// and the large-flow stage is another.
struct Task {
  ClassNames names;
  std::vector<ClassId> labels;
  std::vector<Goal> goals;
  std::vector<ClassId> first;  // the classes that the chain must begin with
};

}  // namespace flowsieve
