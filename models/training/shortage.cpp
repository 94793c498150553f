#include "models/training/shortage.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "models/evaluation/wording.h"
#include "models/statistics/binomial.h"

namespace flowsieve {
namespace {

// A flawless stage is tried on the flows that it must not call, or for an FDR on those it calls.
bool is_evidence(const Constraint& constraint, ClassId label) {
  return constraint.rate == Rate::kFar ? constraint.forbids(label) : label == constraint.called;
}

std::string evidence_in_words(const Limit& limit) {
  if (limit.rate == Rate::kFdr) return limit.called;
  return limit.truly.value_or("classes other than " + limit.called);
}

std::optional<std::string> shortage(const Task& task, const Constraint& constraint,
                                    const Split& split, double risk) {
  const auto count = [&](const Rows& rows) -> std::uint64_t {
    return std::ranges::count_if(
        rows, [&](Row row) { return is_evidence(constraint, task.labels[row]); });
  };
  const std::uint64_t held_out = count(split.held_out);
  const std::uint64_t needed = trials_needed(constraint.at_most, risk);
  if (held_out >= needed) return std::nullopt;
  const Limit limit = limit_of(constraint, task.names);
  const auto more = std::ceil(static_cast<double>(needed - held_out) / split.held_out_share);
  return fmt::format("{} ≤ {} needs at least {} more flows of {} (the input has {})",
                     name_of(limit), percent(limit.at_most),
                     with_commas(static_cast<std::uint64_t>(more)), evidence_in_words(limit),
                     with_commas(held_out + count(split.training)));
}

}  // namespace

void require_enough_flows(std::span<const Task> tasks, const Split& split, double risk) {
  std::vector<std::string> shortages;
  for (const Task& task : tasks) {
    for (const Goal& goal : task.goals) {
      for (const Constraint& constraint : goal.constraints) {
        if (auto text = shortage(task, constraint, split, risk)) shortages.push_back(*text);
      }
    }
  }
  if (shortages.empty()) return;
  throw TooFewFlows(fmt::format(
      "too few flows to certify, so no model was written. Add flows or loosen the limit:\n  {}",
      fmt::join(shortages, "\n  ")));
}

}  // namespace flowsieve
