#include "models/statistics/confusion.h"

namespace flowsieve {
namespace {

std::uint64_t count_at(const auto& counts, const auto& key) {
  const auto entry = counts.find(key);
  return entry == counts.end() ? 0 : entry->second;
}

double harmonic_mean(double a, double b) { return a + b == 0 ? 0 : 2 * a * b / (a + b); }

}  // namespace

void Confusion::add(ClassId truly, ClassId called, std::uint64_t weight) {
  cells_[{truly, called}] += weight;
  by_label_[truly] += weight;
  by_call_[called] += weight;
  flows_ += weight;
}

std::uint64_t Confusion::count(ClassId truly, ClassId called) const {
  return count_at(cells_, std::pair{truly, called});
}

Count Confusion::recall(ClassId label) const {
  return {count(label, label), count_at(by_label_, label)};
}

Count Confusion::precision(ClassId label) const {
  return {count(label, label), count_at(by_call_, label)};
}

Count Confusion::errors(const Constraint& constraint) const {
  const auto [right, calls] = precision(constraint.called);
  const auto& truly = constraint.truly;
  const std::uint64_t wrong = truly ? count(*truly, constraint.called) : calls - right;
  if (constraint.rate == Rate::kFdr) return {wrong, calls};
  return {wrong, truly ? recall(*truly).trials : flows_ - recall(constraint.called).trials};
}

double Confusion::f1(ClassId label) const {
  return harmonic_mean(precision(label).rate(), recall(label).rate());
}

Count Confusion::accuracy(std::span<const ClassId> classes) const {
  std::uint64_t right = count_at(by_call_, ClassId::kUnknown);
  for (const ClassId label : classes)
    right += count(label, label) - count(label, ClassId::kUnknown);
  return {right, flows_};
}

double Confusion::mean_over(std::span<const ClassId> classes, auto measure) const {
  double sum = 0;
  double present = 0;
  for (const ClassId label : classes) {
    sum += measure(label);
    present += by_label_.contains(label);
  }
  return present == 0 ? 0 : sum / present;
}

double Confusion::mean_recall(std::span<const ClassId> classes) const {
  return mean_over(classes, [&](ClassId label) { return recall(label).rate(); });
}

double Confusion::macro_f1(std::span<const ClassId> classes) const {
  return mean_over(classes, [&](ClassId label) { return f1(label); });
}

Interval f1_interval(const Confusion& confusion, ClassId label) {
  // F1 = 2J / (1 + J), where J is a plain share: of the flows that have the label or the call,
  // those that have both.
  const Count recall = confusion.recall(label);
  const Interval both = interval_of(
      {recall.events, recall.trials + confusion.precision(label).trials - recall.events});
  return {harmonic_mean(both.low, 1), harmonic_mean(both.high, 1)};
}

}  // namespace flowsieve
