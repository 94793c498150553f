#include "models/training/goals.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "models/dataset/cell_values.h"
#include "models/evaluation/wording.h"

namespace flowsieve {
namespace {

// The labels that have flows, the most frequent first.
std::vector<ClassId> ranked_labels(const Dataset& dataset) {
  const auto counts = count_labels(dataset);
  std::vector<ClassId> labels;
  for (std::size_t id = 0; id < counts.size(); ++id) {
    if (counts[id] > 0) labels.push_back(static_cast<ClassId>(id));
  }
  std::ranges::sort(labels, [&](ClassId a, ClassId b) {
    return std::tie(counts[index_of(b)], dataset.names.name(a)) <
           std::tie(counts[index_of(a)], dataset.names.name(b));
  });
  return labels;
}

class GoalMaker {
 public:
  explicit GoalMaker(const Dataset& dataset)
      : names_(dataset.names), labels_(ranked_labels(dataset)) {
    if (labels_.size() < 2) {
      throw std::runtime_error(fmt::format(
          "every flow is labelled {}; training needs flows of other labels to tell them from",
          in_quotes(names_.name(labels_.at(0)))));
    }
  }

  void choose_classes(const std::vector<std::string>& classes) {
    for (const std::string& name : classes) {
      if (label_named(name) == ClassId::kUnknown) {
        throw BadRequest("'unknown' cannot be a class: it is what flows of no class are called");
      }
    }
    for (const ClassId label : labels_) {
      const bool wanted = classes.empty() || std::ranges::count(classes, names_.name(label)) > 0;
      if (wanted && label != ClassId::kUnknown) goals_.push_back({label});
    }
    if (goals_.size() > kMaxStages) {
      throw BadRequest(
          fmt::format("{} classes, but a model holds at most {}; choose with --classes",
                      goals_.size(), kMaxStages));
    }
  }

  void add_named_limit(const LimitRequest& request) {
    const Constraint constraint = resolve(request);
    const auto goal = std::ranges::find(goals_, constraint.called, &Goal::label);
    const std::string name = name_of(limit_of(constraint, names_));
    if (goal == goals_.end())
      throw BadRequest(name + " limits a label that is not among --classes");
    if (constraint.truly == constraint.called) throw BadRequest(name + " is not an error");
    if (!add(*goal, constraint)) throw BadRequest(name + " has two limits; give one");
  }

  void add_general_limit(const LimitRequest& request) {
    if (std::exchange(has_general_[index_of(request.rate)], true)) {
      throw BadRequest(fmt::format("--{} sets two limits for every class; give one",
                                   kRates[index_of(request.rate)].name));
    }
    for (Goal& goal : goals_) add(goal, {request.rate, goal.label, {}, request.at_most});
  }

  std::vector<Goal> take() { return std::move(goals_); }

 private:
  static bool add(Goal& goal, const Constraint& constraint) {
    const bool is_new = std::ranges::none_of(goal.constraints, [&](const Constraint& other) {
      return other.rate == constraint.rate && other.truly == constraint.truly;
    });
    if (is_new) goal.constraints.push_back(constraint);
    return is_new;
  }

  // A label may itself hold a colon.
  Constraint resolve(const LimitRequest& request) const {
    const std::string& subject = request.subject;
    std::size_t colon = subject.find(':');
    if (colon == std::string::npos || names_.find(subject)) {
      return {request.rate, label_named(subject), {}, request.at_most};
    }
    while (!names_.find(subject.substr(0, colon)) && colon != subject.rfind(':')) {
      colon = subject.find(':', colon + 1);
    }
    return {request.rate, label_named(subject.substr(colon + 1)),
            label_named(subject.substr(0, colon)), request.at_most};
  }

  ClassId label_named(const std::string& name) const {
    constexpr std::size_t kListed = 12;
    const auto label = names_.find(name);
    if (label && std::ranges::count(labels_, *label) > 0) return *label;
    std::vector<std::string> listed;
    listed.reserve(labels_.size());
    for (const ClassId known : labels_) listed.push_back(names_.name(known));
    if (listed.size() > kListed) {
      listed.resize(kListed);
      listed.emplace_back("...");
    }
    throw BadRequest(fmt::format("no usable flow is labelled {}; the labels are {}",
                                 in_quotes(name), fmt::join(listed, ", ")));
  }

  const ClassNames& names_;
  std::vector<ClassId> labels_;
  std::vector<Goal> goals_;
  std::array<bool, kRates.size()> has_general_{};
};

}  // namespace

double parse_percent(std::string_view text) {
  constexpr double kLeast = 1e-6;
  const std::string_view bare = trimmed(text);
  const auto number =
      bare.ends_with('%') ? parse_number(bare.substr(0, bare.size() - 1)) : std::nullopt;
  if (!number || *number < kLeast || *number >= 100) {
    throw BadRequest(fmt::format(
        "{} is not a percentage above 0% and below 100%; write one with its sign, such as 0.4%",
        in_quotes(text)));
  }
  return *parse_number(fmt::format("{:.12g}", *number / 100));  // 0.7% is 0.007, not 0.00699...
}

LimitRequest parse_limit(Rate rate, std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) return {rate, "", parse_percent(text)};
  const std::string_view subject = trimmed(text.substr(0, equals));
  if (subject.empty()) throw BadRequest(in_quotes(text) + " names no class before its =");
  return {rate, std::string(subject), parse_percent(text.substr(equals + 1))};
}

std::vector<Goal> make_goals(const Dataset& dataset, const TrainOptions& options) {
  GoalMaker maker(dataset);
  maker.choose_classes(options.classes);
  for (const LimitRequest& request : options.limits) {
    if (!request.subject.empty()) maker.add_named_limit(request);
  }
  for (const LimitRequest& request : options.limits) {
    if (request.subject.empty()) maker.add_general_limit(request);
  }
  return maker.take();
}

Limit limit_of(const Constraint& constraint, const ClassNames& names) {
  Limit limit{constraint.rate, names.name(constraint.called), {}, constraint.at_most};
  if (constraint.truly) limit.truly = names.name(*constraint.truly);
  return limit;
}

}  // namespace flowsieve
