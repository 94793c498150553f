#pragma once

#include <map>

#include "models/baselines/fitters.h"

namespace flowsieve {

// Where to cut a coordinate into bins, in rising order, by Fayyad and Irani's rule: split where the
// classes' entropy falls most, for as long as the fall pays for describing the cut.
std::vector<float> entropy_cuts(const TrainingSet& set, std::size_t axis);

// Kohavi's decision table majority: a point gets the commonest label among the training points that
// share its bins on a few coordinates or, with none, among all. A best-first search chooses the
// coordinates by leave-one-out accuracy.
class DecisionTable {
 public:
  explicit DecisionTable(const TrainingSet& set);

  int predict(std::span<const float> point) const;

  const std::vector<std::size_t>& axes() const { return axes_; }
  std::size_t right_when_left_out() const { return right_when_left_out_; }

 private:
  std::vector<std::size_t> line_of(std::span<const float> point) const;

  std::vector<std::vector<float>> cuts_;  // for every coordinate
  std::vector<std::size_t> axes_;
  std::size_t right_when_left_out_ = 0;
  std::map<std::vector<std::size_t>, int> labels_;
};

Predictor fit_decision_table(const TrainingSet& set);

}  // namespace flowsieve
