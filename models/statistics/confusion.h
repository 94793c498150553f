#pragma once

#include <cstdint>
#include <map>
#include <span>

#include "models/statistics/curves.h"

namespace flowsieve {

// How many flows of each label were called each class.
class Confusion {
 public:
  // With a flow's bytes for `weight`, every count is of bytes.
  void add(ClassId truly, ClassId called, std::uint64_t weight = 1);

  std::uint64_t flows() const { return flows_; }
  std::uint64_t count(ClassId truly, ClassId called) const;

  Count recall(ClassId label) const;
  Count precision(ClassId label) const;
  Count errors(const Constraint& constraint) const;
  double f1(ClassId label) const;

  // A flow whose label is not among the classes is right when it is called unknown.
  Count accuracy(std::span<const ClassId> classes) const;

  // Means over those of the classes that have flows.
  double mean_recall(std::span<const ClassId> classes) const;
  double macro_f1(std::span<const ClassId> classes) const;

 private:
  double mean_over(std::span<const ClassId> classes, auto measure) const;

  std::map<std::pair<ClassId, ClassId>, std::uint64_t> cells_;
  std::map<ClassId, std::uint64_t> by_label_;
  std::map<ClassId, std::uint64_t> by_call_;
  std::uint64_t flows_ = 0;
};

Interval f1_interval(const Confusion& confusion, ClassId label);

}  // namespace flowsieve
