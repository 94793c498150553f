#include <algorithm>
#include <memory>

#include <fmt/core.h>

#include "models/baselines/contest.h"
#include "models/chain/chain.h"
#include "models/evaluation/wording.h"
#include "models/statistics/binomial.h"
#include "models/tabular/table.h"
#include "models/tabular/table_trainer.h"
#include "models/training/goals.h"
#include "models/training/split.h"
#include "models/training/trainer.h"

namespace flowsieve {
namespace {

constexpr double kUsualFar = 0.01;

// For each class that has enough rows of the others to certify it.
std::vector<LimitRequest> usual_limits(const Dataset& dataset, TrainOptions options) {
  options.limits = {{Rate::kFar, "", kUsualFar}};
  options.rule = Rule::kCertified;
  const std::vector<Goal> goals = make_goals(dataset, options);
  const Rows held_out = split_rows(dataset, options).held_out;
  const std::uint64_t needed =
      trials_needed(kUsualFar, (1 - options.confidence) / static_cast<double>(goals.size()));
  std::vector<LimitRequest> limits;
  for (const Goal& goal : goals) {
    const std::uint64_t others =
        std::ranges::count_if(held_out, [&](Row row) { return dataset.labels[row] != goal.label; });
    if (others >= needed) limits.push_back({Rate::kFar, dataset.names.name(goal.label), kUsualFar});
  }
  if (limits.empty()) {
    throw TooFewFlows(fmt::format(
        "too few rows to certify a FAR of {}; set a looser one with --far", percent(kUsualFar)));
  }
  return limits;
}

std::vector<ClassId> calls_on(const Dataset& dataset, const Rows& rows, const Chain& chain) {
  std::vector<ClassId> calls;
  for (const Row row : rows) {
    const Protocol protocol =
        dataset.covers(dataset.protocols) ? dataset.protocols[row] : Protocol::kTcp;
    calls.push_back(chain.classify(dataset.features[row], protocol).class_id);
  }
  return calls;
}

}  // namespace

Trained train_chain(const Contest& contest, const Rows& rows, bool with_limits) {
  Rows in_order = rows;  // as `train` would have them
  std::ranges::sort(in_order);
  const Dataset dataset = subset(contest.dataset, in_order);
  TrainOptions options = contest.options;
  std::string note = fmt::format("{} kernel", kKernels[index_of(options.kernel)].name);
  if (!with_limits) {
    options.limits.clear();
  } else if (options.limits.empty()) {
    options.limits = usual_limits(dataset, options);
    note += fmt::format(", FAR ≤ {}", percent(kUsualFar));
    if (options.limits.size() == 1) note += " for " + options.limits.front().subject;
  }
  Model model = dataset.texts ? train_table_model(dataset, options) : train_model(dataset, options);
  if (const auto disabled = std::ranges::count(model.stages, false, &Stage::enabled)) {
    note += fmt::format("; {} of {} classes disabled, having no safe threshold", disabled,
                        model.stages.size());
  }

  ClassNames names = dataset.names;
  const auto chain = std::make_shared<const Chain>(model, names);
  const auto classify = [&contest, chain, questions = model.table] {
    if (!questions) return calls_on(contest.dataset, contest.test, *chain);
    const Dataset answers = answered(subset(contest.dataset, contest.test), *questions);
    return calls_on(answers, all_rows(answers), *chain);
  };
  return {classify, note, std::move(model)};
}

}  // namespace flowsieve
