#include "models/evaluation/evaluation.h"

#include <algorithm>

#include <fmt/chrono.h>

#include "models/chain/model_file.h"
#include "models/evaluation/row_classifier.h"

namespace flowsieve {
namespace {

ClassId size_label(const Model& model, std::uint64_t bytes) {
  return bytes > model.large_flows->over_bytes ? kLarge : ClassId::kUnknown;
}

Time period_start(Time time, PeriodKind by) {
  if (by == PeriodKind::kDay) return std::chrono::floor<std::chrono::days>(time);
  return std::chrono::floor<std::chrono::hours>(time);
}

void list_labels(const Model& model, const Dataset& dataset, Evaluation& evaluation) {
  const auto name = [&](ClassId label) { return evaluation.names.name(label); };
  for (const Stage& stage : model.stages)
    evaluation.classes.push_back(evaluation.names.add(stage.name));
  std::ranges::sort(evaluation.classes, {}, name);
  std::vector<ClassId> others;
  const auto counts = count_labels(dataset);
  for (std::size_t id = 0; id < counts.size(); ++id) {
    const auto label = static_cast<ClassId>(id);
    if (counts[id] > 0 && find_stage(model, name(label)) == nullptr) others.push_back(label);
  }
  std::ranges::sort(others, {}, name);
  evaluation.labels = evaluation.classes;
  evaluation.labels.insert(evaluation.labels.end(), others.begin(), others.end());
}

}  // namespace

std::vector<CheckedLimit> limits_of(const Certificate& certificate, ClassNames& names) {
  std::vector<CheckedLimit> limits;
  for (const Evidence& evidence : certificate.limits) {
    const Limit& limit = evidence.limit;
    Constraint constraint{limit.rate, names.add(limit.called), {}, limit.at_most};
    if (limit.truly) constraint.truly = names.add(*limit.truly);
    limits.push_back({limit, constraint});
  }
  std::ranges::stable_sort(limits, {}, [](const CheckedLimit& one) { return one.limit.called; });
  if (const auto& large = certificate.large_flows) {
    limits.push_back({large->limit, {large->limit.rate, kLarge, {}, large->limit.at_most}, true});
  }
  return limits;
}

Standing standing_of(Count errors, double limit) {
  if (errors.trials == 0) return Standing::kUntested;
  if (errors.rate() <= limit) return Standing::kKept;
  return interval_of(errors).low > limit ? Standing::kBroken : Standing::kOver;
}

std::vector<ClassId> Evaluation::calls() const {
  std::vector<ClassId> all = classes;
  all.push_back(ClassId::kUnknown);
  return all;
}

std::string Evaluation::name_of(const Period& period) const {
  const std::tm utc = fmt::gmtime(
      std::chrono::floor<std::chrono::seconds>(period.start).time_since_epoch().count());
  return by == PeriodKind::kDay ? fmt::format("{:%F}", utc) : fmt::format("{:%FT%R}Z", utc);
}

Evaluation evaluate_model(const Model& model, const Dataset& dataset,
                          std::optional<PeriodKind> by) {
  Evaluation evaluation{.model_id = model_id(model),
                        .noun = noun_for(model.table.has_value()),
                        .names = dataset.names,
                        .by = by};
  list_labels(model, dataset, evaluation);
  if (model.certificate) evaluation.limits = limits_of(*model.certificate, evaluation.names);

  evaluation.verdicts = RowClassifier(model, evaluation.names).classify(dataset, all_rows(dataset));
  const bool has_bytes = dataset.covers(dataset.bytes);
  const bool sized = model.large_flows && has_bytes;
  std::map<Time, Tally> periods;
  for (Row row = 0; row < dataset.size(); ++row) {
    const Verdict& verdict = evaluation.verdicts[row];
    const ClassId size = sized ? size_label(model, dataset.bytes[row]) : ClassId::kUnknown;
    const auto count_in = [&](Tally& tally) {
      tally.classes.add(dataset.labels[row], verdict.class_id);
      if (has_bytes) tally.bytes.add(dataset.labels[row], verdict.class_id, dataset.bytes[row]);
      if (sized) tally.sizes.add(size, verdict.large ? kLarge : ClassId::kUnknown);
    };
    count_in(evaluation.overall);
    if (by) count_in(periods[period_start(dataset.starts[row], *by)]);
    if (sized) evaluation.large_bytes.trials += dataset.bytes[row];
    if (verdict.large && size == kLarge) evaluation.large_bytes.events += dataset.bytes[row];
  }
  for (auto& [start, tally] : periods) evaluation.periods.push_back({start, std::move(tally)});
  return evaluation;
}

std::vector<Trial> trials_for(const CheckedLimit& limit, const Evaluation& evaluation,
                              const Model& model, const Dataset& dataset) {
  const Stage* stage =
      limit.on_size ? &model.large_flows->stage : find_stage(model, limit.limit.called);
  if (!stage->enabled || limit.in(evaluation.overall).flows() == 0) return {};
  std::vector<bool> is_earlier(evaluation.names.size());
  for (const Stage* other = model.stages.data(); !limit.on_size && other != stage; ++other) {
    is_earlier[index_of(*evaluation.names.find(other->name))] = true;
  }

  // In a chain of this stage alone, at the lowest threshold, a verdict tells the stage's score.
  Model alone{.table = model.table,
              .kernel = model.kernel,
              .axes = model.axes,
              .patterns = model.patterns,
              .stages = {*stage}};
  alone.stages.front().threshold = threshold_of(kNever);
  ClassNames names;
  const auto verdicts = RowClassifier(alone, names).classify(dataset, all_rows(dataset));
  std::vector<Trial> trials;
  for (Row row = 0; row < dataset.size(); ++row) {
    const Verdict& verdict = verdicts[row];
    const bool reaches = verdict.reason == Reason::kMatch &&
                         !is_earlier[index_of(evaluation.verdicts[row].class_id)];
    trials.push_back({limit.on_size ? size_label(model, dataset.bytes[row]) : dataset.labels[row],
                      reaches ? level_of(verdict.score + threshold_of(kNever)) : kNever});
  }
  return trials;
}

}  // namespace flowsieve
