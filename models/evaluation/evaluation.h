// A model's verdicts on labelled flows, counted.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/chain/model.h"
#include "models/dataset/dataset.h"
#include "models/evaluation/wording.h"
#include "models/statistics/confusion.h"

namespace flowsieve {

enum class PeriodKind : std::uint8_t { kHour, kDay };

inline constexpr std::array kPeriodKinds{
    Named{PeriodKind::kHour, "hour", "By the hour"},
    Named{PeriodKind::kDay, "day", "By the day, in UTC"},
};
static_assert(in_enum_order(kPeriodKinds));

enum class Standing : std::uint8_t { kKept, kOver, kBroken, kUntested };

inline constexpr std::array kStandings{
    Named{Standing::kKept, "kept", "The rate is within its limit"},
    Named{Standing::kOver, "over", "The rate is over its limit, by no more than chance allows"},
    Named{Standing::kBroken, "broken", "Even the rate's lower bound is over its limit"},
    Named{Standing::kUntested, "untested", "No flow bears on the rate"},
};
static_assert(in_enum_order(kStandings));

constexpr std::string_view name_of(Standing standing) {
  return kStandings[index_of(standing)].name;
}

Standing standing_of(Count errors, double limit);

// The large-flow stage's one class, in `Tally::sizes`.
inline constexpr ClassId kLarge{1};

struct Tally {
  Confusion classes;
  Confusion bytes;  // the same, weighed by bytes; empty unless every flow has them
  Confusion sizes;  // empty unless the model has a large-flow stage and the flows have bytes
};

struct CheckedLimit {
  Limit limit;
  Constraint constraint;
  bool on_size = false;

  const Confusion& in(const Tally& tally) const { return on_size ? tally.sizes : tally.classes; }
  Count errors(const Tally& tally) const { return in(tally).errors(constraint); }
  Count recall(const Tally& tally) const { return in(tally).recall(constraint.called); }
  Standing standing(const Tally& tally) const { return standing_of(errors(tally), limit.at_most); }
};

std::vector<CheckedLimit> limits_of(const Certificate& certificate, ClassNames& names);

struct Period {
  Time start;
  Tally tally;
};

struct Evaluation {
  std::string model_id;
  Noun noun;
  ClassNames names;
  std::vector<ClassId> classes;  // the model's, by name
  std::vector<ClassId> labels;   // the classes, and then the other labels that have flows
  std::vector<CheckedLimit> limits;
  std::vector<Verdict> verdicts;  // by row
  Tally overall;
  Count large_bytes;  // in flows rightly marked large, of all bytes
  std::optional<PeriodKind> by;
  std::vector<Period> periods;

  // The classes, and then unknown.
  std::vector<ClassId> calls() const;

  // 2020-07-05, or 2020-07-05T07:00Z for an hour.
  std::string name_of(const Period& period) const;
};

// The data set has the model's window and, for `by`, a start for each flow.
Evaluation evaluate_model(const Model& model, const Dataset& dataset,
                          std::optional<PeriodKind> by = {});

// What the limit's class would do at each threshold of its first stage, if those of its later ones
// moved along and other classes' stayed as they are.
std::vector<Trial> trials_for(const CheckedLimit& limit, const Evaluation& evaluation,
                              const Model& model, const Dataset& dataset);

}  // namespace flowsieve
