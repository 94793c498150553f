#include "models/training/stage_specs.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "models/dataset/cell_values.h"
#include "models/evaluation/wording.h"
#include "models/training/views.h"

namespace flowsieve {
namespace {

// The labels that have flows, the most frequent first.
std::vector<ClassId> ranked_labels(const Dataset& dataset) {
  const auto counts = count_labels(dataset, all_rows(dataset));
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

class SpecBuilder {
 public:
  explicit SpecBuilder(const Dataset& dataset)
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
      if (wanted && label != ClassId::kUnknown) specs_.push_back({label});
    }
    if (specs_.size() > kMaxStages) {
      throw BadRequest(
          fmt::format("{} classes, but a model holds at most {}; choose with --classes",
                      specs_.size(), kMaxStages));
    }
  }

  void add_named_limit(const LimitRequest& request) {
    const Constraint constraint = resolve(request);
    const auto spec = std::ranges::find(specs_, constraint.called, &StageSpec::label);
    const std::string name = name_of(limit_of(constraint, names_));
    if (spec == specs_.end())
      throw BadRequest(name + " limits a label that is not among --classes");
    if (constraint.truly == constraint.called) throw BadRequest(name + " is not an error");
    if (!add(*spec, constraint)) throw BadRequest(name + " has two limits; give one");
  }

  void add_general_limit(const LimitRequest& request) {
    if (std::exchange(has_general_[index_of(request.rate)], true)) {
      throw BadRequest(fmt::format("--{} sets two limits for every class; give one",
                                   kRates[index_of(request.rate)].name));
    }
    for (StageSpec& spec : specs_) add(spec, {request.rate, spec.label, {}, request.at_most});
  }

  std::vector<StageSpec> take() { return std::move(specs_); }

 private:
  static bool add(StageSpec& spec, const Constraint& constraint) {
    const bool is_new = std::ranges::none_of(spec.constraints, [&](const Constraint& other) {
      return other.rate == constraint.rate && other.truly == constraint.truly;
    });
    if (is_new) spec.constraints.push_back(constraint);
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
  std::vector<StageSpec> specs_;
  std::array<bool, kRates.size()> has_general_{};
};

}  // namespace

std::vector<StageSpec> stage_specs(const Dataset& dataset, const TrainOptions& options) {
  SpecBuilder builder(dataset);
  builder.choose_classes(options.classes);
  for (const LimitRequest& request : options.limits) {
    if (!request.subject.empty()) builder.add_named_limit(request);
  }
  for (const LimitRequest& request : options.limits) {
    if (request.subject.empty()) builder.add_general_limit(request);
  }
  std::vector<StageSpec> specs = builder.take();
  for (StageSpec& spec : specs) {
    for (Constraint& constraint : spec.constraints)
      constraint.of_one_client =
          count_clients(dataset, rows_behind(constraint, dataset.labels, all_rows(dataset))) == 1;
  }
  return specs;
}

Limit limit_of(const Constraint& constraint, const ClassNames& names) {
  Limit limit{constraint.rate, names.name(constraint.called), {}, constraint.at_most};
  if (constraint.truly) limit.truly = names.name(*constraint.truly);
  return limit;
}

}  // namespace flowsieve
