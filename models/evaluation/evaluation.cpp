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
  const auto counts = count_labels(dataset, all_rows(dataset));
  for (std::size_t id = 0; id < counts.size(); ++id) {
    const auto label = static_cast<ClassId>(id);
    if (counts[id] > 0 && find_stage(model, name(label)) == nullptr) others.push_back(label);
  }
  std::ranges::sort(others, {}, name);
  evaluation.labels = evaluation.classes;
  evaluation.labels.insert(evaluation.labels.end(), others.begin(), others.end());
}

// With thresholds this much lower, a stage fires wherever it may, and its verdict tells its score.
constexpr float kSlack = 16;

Model class_alone(const Model& model, Stage stage, bool is_large_flow_stage) {
  stage.threshold -= kSlack;
  Model alone{.table = model.table,
              .window = model.window,
              .kernel = model.kernel,
              .axes = model.axes,
              .patterns = model.patterns,
              .stages = {std::move(stage)}};
  if (is_large_flow_stage) return alone;
  alone.later_looks.emplace();
  for (const LaterLook& look : later_looks_of(model)) {
    LaterLook& own = alone.later_looks->emplace_back(look.packets, look.axes, look.patterns);
    for (const Stage& later : look.stages) {
      if (later.name == alone.stages.front().name)
        own.stages.emplace_back(later).threshold -= kSlack;
    }
  }
  return alone;
}

std::vector<Verdict> verdicts_at_each_look(const Chain& chain, const Dataset& dataset, Row row) {
  if (!dataset.of_flows()) return {chain.classify(dataset.features[row])};
  const Trace trace = dataset.trace(row);
  std::vector verdicts{take_first_look(trace.window.first(chain.window().length), chain).verdict};
  for (const Look look : chain.later_looks()) {
    if (const auto verdict = chain.later_look(look, trace)) verdicts.push_back(*verdict);
  }
  return verdicts;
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
  ClassNames names;
  const Chain chain(class_alone(model, *stage, limit.on_size), names);
  std::vector<const Stage*> rivals(evaluation.names.size());
  for (const Stage& other : model.stages) {
    if (!limit.on_size && &other != stage)
      rivals[index_of(*evaluation.names.find(other.name))] = &other;
  }
  std::vector<Trial> trials;
  for (Row row = 0; row < dataset.size(); ++row) {
    const Verdict& called = evaluation.verdicts[row];
    const Stage* rival = rivals[index_of(called.class_id)];
    const auto turn_of = [](const Stage* one, Look look) {
      return std::tuple{one->turn == Turn::kLast, look, one};
    };
    Level level = kNever;
    for (const Verdict& own : verdicts_at_each_look(chain, dataset, row)) {
      if (own.reason == Reason::kMatch &&
          (rival == nullptr || turn_of(stage, own.look) < turn_of(rival, called.look)))
        level = std::min(level, level_of(own.score - kSlack + stage->threshold));
    }
    trials.push_back(
        {limit.on_size ? size_label(model, dataset.bytes[row]) : dataset.labels[row], level});
  }
  return trials;
}

}  // namespace flowsieve
