#include "models/training/trainer.h"

#include <algorithm>
#include <mutex>

#include <fmt/core.h>

#include "models/dataset/cell_values.h"
#include "models/evaluation/wording.h"
#include "models/training/axis_selection.h"
#include "models/training/parallel.h"
#include "models/training/pool.h"
#include "models/training/record_baseline.h"
#include "models/training/shortage.h"
#include "models/training/stages.h"

namespace flowsieve {
namespace {

// How much of the progress bar goes to what comes before the stages.
constexpr double kPreparationShare = 0.1;

Task large_flow_task(const Dataset& dataset, const LargeFlowRequest& request) {
  if (!dataset.covers(dataset.bytes))
    throw BadRequest("the large-flow stage needs each flow's bytes");
  Task task;
  const ClassId large = task.names.add("large");
  for (const std::uint64_t bytes : dataset.bytes) {
    task.labels.push_back(bytes > request.over_bytes ? large : ClassId::kUnknown);
  }
  task.goals.push_back({large, {{Rate::kFdr, large, {}, request.fdr}}});
  return task;
}

void require_both_sizes(const Task& task, const Split& split, std::uint64_t over_bytes) {
  const auto is_large = [&](Row row) { return task.labels[row] == task.goals.front().label; };
  const bool none = std::ranges::none_of(split.fitting, is_large);
  if (!none && !std::ranges::all_of(split.fitting, is_large)) return;
  throw BadRequest(fmt::format("{} of the flows to fit on are over {} bytes; choose another size",
                               none ? "none" : "all", with_commas(over_bytes)));
}

void require_fitting_flows(const Task& task, const Split& split) {
  for (const Goal& goal : task.goals) {
    const auto has_label = [&](Row row) { return task.labels[row] == goal.label; };
    if (std::ranges::any_of(split.fitting, has_label)) continue;
    throw BadRequest(fmt::format("{} has no flows to fit on; add some to the INPUTs",
                                 in_quotes(task.names.name(goal.label))));
  }
}

std::size_t count_limits(std::span<const Task> tasks) {
  std::size_t limits = 0;
  for (const Task& task : tasks) {
    for (const Goal& goal : task.goals) limits += goal.constraints.size();
  }
  return limits;
}

std::vector<LabelCount> mix_of(const Dataset& dataset, const Rows& rows) {
  std::vector<LabelCount> mix(dataset.names.size());
  for (const Row row : rows) {
    LabelCount& count = mix[index_of(dataset.labels[row])];
    if (count.flows++ == 0) count.label = dataset.names.name(dataset.labels[row]);
  }
  std::erase_if(mix, [](const LabelCount& count) { return count.flows == 0; });
  std::ranges::stable_sort(mix, std::greater{}, &LabelCount::flows);
  return mix;
}

// Fills in the model's axes or patterns.
std::unique_ptr<Learner> prepare_kernel(const Course& course, const Task& task,
                                        const TrainOptions& options, Model& model) {
  if (options.kernel == Kernel::kMatch) {
    model.loss = Loss::kSquaredHinge;
    model.patterns = match_patterns(options.features);
    return match_learner(course.profiles, model.patterns, course.split.training);
  }
  model.axes = select_axes(
      course.profiles, task.labels, task.goals, course.split, options,
      [&](double share) { options.progress(share * kPreparationShare, "choosing features"); });
  // In other tables, a failure or an attack is often just what was never seen.
  return gaussian_learner(course.profiles, model.axes, /*outliers_unknown=*/!model.table,
                          options.vectors_per_point);
}

std::vector<TrainedChain> train_chains(const Course& course, const Learner& learner,
                                       std::span<const Task> tasks, const TrainOptions& options) {
  std::vector<std::pair<const Task*, const Goal*>> jobs;
  for (const Task& task : tasks) {
    for (const Goal& goal : task.goals) jobs.emplace_back(&task, &goal);
  }
  std::mutex reporting;
  std::size_t done = 0;
  const auto report = [&](std::size_t newly_done) {
    const std::scoped_lock lock(reporting);
    done += newly_done;
    const double share = static_cast<double>(done) / static_cast<double>(jobs.size());
    options.progress(kPreparationShare + (1 - kPreparationShare) * share,
                     fmt::format("{} of {} stages fitted", done, jobs.size()));
  };
  std::vector<Learned> learned(jobs.size());
  parallel_for(jobs.size(), [&](std::size_t job) {
    learned[job] =
        learn_stage(course, learner, *jobs[job].first, *jobs[job].second, [&] { report(0); });
    report(1);
  });

  std::vector<TrainedChain> chains;
  std::span<const Learned> rest = learned;
  for (const Task& task : tasks) {
    chains.push_back(join_stages(course, task, rest.first(task.goals.size())));
    rest = rest.subspan(task.goals.size());
  }
  return chains;
}

}  // namespace

Model train_model(const Dataset& dataset, const TrainOptions& options) {
  std::vector<Task> tasks{{dataset.names, dataset.labels, make_goals(dataset, options)}};
  if (options.large_flows) tasks.push_back(large_flow_task(dataset, *options.large_flows));

  const std::size_t limits = count_limits(tasks);
  const Split split = split_rows(dataset, options);
  const bool certifying = split.held_out_share > 0;
  const Assurance assurance{
      .risk = (1 - options.confidence) / static_cast<double>(std::max<std::size_t>(limits, 1)),
      .drift_margin = certifying && options.drift_margin,
      .full_windows = options.full_windows};
  if (options.full_windows && !certifying)
    throw BadRequest("--full-windows needs a limit to certify");
  require_fitting_flows(tasks.front(), split);
  if (certifying) require_enough_flows(tasks, split, assurance.risk);
  if (options.large_flows) require_both_sizes(tasks.back(), split, options.large_flows->over_bytes);

  const Profiles profiles = find_profiles(dataset, options.features);
  const Course course{dataset, profiles, split, options.rule, assurance, options.seed};
  Model model{.table = options.table,
              .window = dataset.window,
              .kernel = options.kernel,
              .seed = options.seed,
              .training_flows = split.training.size()};
  const auto learner = prepare_kernel(course, tasks.front(), options, model);
  std::vector<TrainedChain> chains = train_chains(course, *learner, tasks, options);

  model.stages = std::move(chains.front().stages);
  if (limits > 0) {
    model.certificate = {options.rule, options.confidence, split.kind,
                         mix_of(dataset, certifying ? split.held_out : split.tuning),
                         std::move(chains.front().evidence)};
    if (options.full_windows)
      model.certificate->full_windows = std::move(chains.front().full_window_evidence);
  }
  if (options.large_flows) {
    model.large_flows = {options.large_flows->over_bytes, std::move(chains.back().stages.front())};
    model.certificate->large_flows = chains.back().evidence.front();
  }
  model.baseline = record_baseline(model, dataset, certifying ? split.held_out : split.tuning);
  return model;
}

}  // namespace flowsieve
