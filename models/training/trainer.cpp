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

// The labels of the classes that an option names, each of which it may name once.
std::vector<ClassId> classes_named(const Task& task, std::span<const std::string> names,
                                   std::string_view option) {
  std::vector<ClassId> labels;
  for (const std::string& name : names) {
    const auto label = task.names.find(name);
    if (!label || std::ranges::count(task.goals, *label, &Goal::label) == 0)
      throw BadRequest(fmt::format("{} names {}, which is no class", option, in_quotes(name)));
    if (std::ranges::count(labels, *label) > 0)
      throw BadRequest(fmt::format("{} names {} twice", option, in_quotes(name)));
    labels.push_back(*label);
  }
  return labels;
}

Task class_task(const Dataset& dataset, const TrainOptions& options) {
  Task task{dataset.names, dataset.labels, make_goals(dataset, options)};
  task.first = classes_named(task, options.first, "--order");
  if (!options.stage_axes.empty() && (options.kernel != Kernel::kGaussian || options.table))
    throw BadRequest("--stage-features needs flows and the Gaussian kernel");
  require_in_window(with_stage_features({}, options.stage_axes), dataset.window);
  std::vector<std::string> with_axes(options.stage_axes.size());
  std::ranges::transform(options.stage_axes, with_axes.begin(), &StageAxes::name);
  classes_named(task, with_axes, "--stage-features");
  return task;
}

// A stage's own axes if it has some. Only a class's stage can.
const StageAxes* own_axes(std::span<const Task> tasks, const Task& task, const Goal& goal,
                          const TrainOptions& options) {
  const auto own =
      std::ranges::find(options.stage_axes, task.names.name(goal.label), &StageAxes::name);
  return &task == tasks.data() && own != options.stage_axes.end() ? &*own : nullptr;
}

std::unique_ptr<Learner> learner_on(std::span<const Axis> axes, const Course& course,
                                    const TrainOptions& options) {
  // In other tables, a failure or an attack is often just what was never seen.
  return gaussian_learner(course.profiles, axes, /*outliers_unknown=*/!options.table,
                          options.vectors_per_point);
}

// Fills in the model's axes or patterns. Null if every stage has axes of its own.
std::unique_ptr<Learner> prepare_kernel(const Course& course, const Task& task,
                                        const TrainOptions& options, Model& model) {
  if (options.kernel == Kernel::kMatch) {
    model.loss = Loss::kSquaredHinge;
    model.patterns = match_patterns(options.features);
    return match_learner(course.profiles, model.patterns, course.split.training);
  }
  if (options.stage_axes.size() == task.goals.size() && !options.large_flows) return nullptr;
  model.axes = select_axes(
      course.profiles, task.labels, task.goals, course.split, options,
      [&](double share) { options.progress(share * kPreparationShare, "choosing features"); });
  return learner_on(model.axes, course, options);
}

std::vector<TrainedChain> train_chains(const Course& course, const Learner* shared_learner,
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
    const auto [task, goal] = jobs[job];
    const StageAxes* own = own_axes(tasks, *task, *goal, options);
    const auto own_learner = own != nullptr ? learner_on(own->axes, course, options) : nullptr;
    learned[job] = learn_stage(course, own_learner ? *own_learner : *shared_learner, *task, *goal,
                               [&] { report(0); });
    if (own != nullptr) learned[job].final.stage.gaussian->axes = own->axes;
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
  std::vector<Task> tasks{class_task(dataset, options)};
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

  const Profiles profiles =
      find_profiles(dataset, with_stage_features(options.features, options.stage_axes));
  const Course course{dataset, profiles, split, options.rule, assurance, options.seed};
  Model model{.table = options.table,
              .window = dataset.window,
              .kernel = options.kernel,
              .seed = options.seed,
              .training_flows = split.training.size()};
  const auto learner = prepare_kernel(course, tasks.front(), options, model);
  std::vector<TrainedChain> chains = train_chains(course, learner.get(), tasks, options);

  model.stages = std::move(chains.front().stages);
  if (unit_axes(model).size() > kMaxAxes)
    throw BadRequest(
        fmt::format("the stages read over {} axes in all; name fewer features", kMaxAxes));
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
