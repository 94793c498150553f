#include "models/training/trainer.h"

#include <algorithm>
#include <mutex>

#include <fmt/core.h>

#include "io/system/parallel.h"
#include "models/dataset/cell_values.h"
#include "models/evaluation/row_classifier.h"
#include "models/evaluation/wording.h"
#include "models/tabular/question_search.h"
#include "models/training/advice.h"
#include "models/training/axis_selection.h"
#include "models/training/candidate_features.h"
#include "models/training/certification.h"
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
  const ClassId small = task.names.add("small");
  for (const std::uint64_t bytes : dataset.bytes) {
    task.labels.push_back(bytes > request.over_bytes ? large : small);
  }
  task.specs.push_back({large, {{Rate::kFdr, large, {}, request.fdr}}});
  return task;
}

void require_both_sizes(const Task& task, const Split& split, std::uint64_t over_bytes) {
  const auto is_large = [&](Row row) { return task.labels[row] == task.specs.front().label; };
  const bool none = std::ranges::none_of(split.fitting, is_large);
  if (!none && !std::ranges::all_of(split.fitting, is_large)) return;
  throw BadRequest(fmt::format("{} of the flows to fit on are over {} bytes; choose another size",
                               none ? "none" : "all", with_commas(over_bytes)));
}

void require_fitting_flows(const Task& task, const Split& split) {
  for (const StageSpec& spec : task.specs) {
    const auto has_label = [&](Row row) { return task.labels[row] == spec.label; };
    if (std::ranges::any_of(split.fitting, has_label)) continue;
    throw BadRequest(fmt::format("{} has no flows to fit on; add some to the INPUTs",
                                 in_quotes(task.names.name(spec.label))));
  }
}

void require_evidence(const Dataset& dataset, const Split& split, std::span<const Task> tasks,
                      std::span<const View> views, double risk) {
  std::vector<std::string> lines;
  for (const Task& task : tasks) {
    for (const StageSpec& spec : task.specs) {
      for (const Constraint& constraint : spec.constraints) {
        if (auto text = missing_evidence(dataset, split, task, constraint, views, risk))
          lines.push_back(*text);
      }
    }
  }
  if (lines.empty()) return;
  throw TooFewFlows(fmt::format(
      "too few flows to certify, so no model was written. Add flows or loosen the limit:\n  {}",
      fmt::join(lines, "\n  ")));
}

std::size_t count_limits(std::span<const Task> tasks) {
  std::size_t limits = 0;
  for (const Task& task : tasks) {
    for (const StageSpec& spec : task.specs) limits += spec.constraints.size();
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
    if (!label || std::ranges::count(task.specs, *label, &StageSpec::label) == 0)
      throw BadRequest(fmt::format("{} names {}, which is no class", option, in_quotes(name)));
    if (std::ranges::count(labels, *label) > 0)
      throw BadRequest(fmt::format("{} names {} twice", option, in_quotes(name)));
    labels.push_back(*label);
  }
  return labels;
}

Task class_task(const Dataset& dataset, const TrainOptions& options) {
  Task task{dataset.names, dataset.labels, stage_specs(dataset, options)};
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
const StageAxes* own_axes(std::span<const Task> tasks, const Task& task, const StageSpec& spec,
                          const TrainOptions& options) {
  const auto own =
      std::ranges::find(options.stage_axes, task.names.name(spec.label), &StageAxes::name);
  return &task == tasks.data() && own != options.stage_axes.end() ? &*own : nullptr;
}

std::unique_ptr<Learner> learner_on(std::span<const Axis> axes, const TrainingContext& context,
                                    const TrainOptions& options) {
  // In other tables, a failure or an attack is often just what was never seen.
  return gaussian_learner(context.profiles, axes, /*outliers_unknown=*/!options.table,
                          options.vectors_per_point);
}

// Fills in the model's axes or patterns. Null if every stage has axes of its own.
std::unique_ptr<Learner> prepare_kernel(const TrainingContext& context, const Task& task,
                                        const TrainOptions& options, Model& model) {
  if (options.kernel == Kernel::kMatch) {
    model.loss = Loss::kSquaredHinge;
    model.patterns = match_patterns(options.features);
    return match_learner(context.profiles, model.patterns, context.split.training);
  }
  if (options.stage_axes.size() == task.specs.size() && !options.large_flows) return nullptr;
  model.axes = select_axes(
      context.profiles, task.labels, task.specs, context.split, options,
      [&](double share) { options.progress(share * kPreparationShare, "choosing features"); });
  return learner_on(model.axes, context, options);
}

std::vector<TrainedChain> train_chains(const TrainingContext& context,
                                       const Learner* shared_learner, std::span<const Task> tasks,
                                       const TrainOptions& options) {
  std::vector<std::pair<const Task*, const StageSpec*>> jobs;
  for (const Task& task : tasks) {
    for (const StageSpec& spec : task.specs) jobs.emplace_back(&task, &spec);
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
  std::vector<StageFits> fits(jobs.size());
  parallel_for(jobs.size(), [&](std::size_t job) {
    const auto [task, spec] = jobs[job];
    const StageAxes* own = own_axes(tasks, *task, *spec, options);
    const auto own_learner = own != nullptr ? learner_on(own->axes, context, options) : nullptr;
    fits[job] = learn_stage(context, own_learner ? *own_learner : *shared_learner, *task, *spec,
                            [&] { report(0); });
    if (own != nullptr) fits[job].final.stage.gaussian->axes = own->axes;
    report(1);
  });

  std::vector<TrainedChain> chains;
  std::span<const StageFits> rest = fits;
  for (const Task& task : tasks) {
    chains.push_back(join_stages(context, task, rest.first(task.specs.size())));
    rest = rest.subspan(task.specs.size());
  }
  return chains;
}

// Runs the finished model over some of these flows, evenly spread, for the drift signal.
Baseline record_baseline(const Model& model, const Dataset& dataset, const Rows& rows) {
  constexpr std::size_t kMostFlows = 50'000;  // more would sharpen nothing that an alarm can use
  Rows sample;
  for (std::size_t at = 0; at < rows.size(); at += 1 + rows.size() / kMostFlows)
    sample.push_back(rows[at]);
  ClassNames names;
  const RowClassifier classifier(model, names);
  Baseline baseline;
  for (std::size_t id = 0; id < names.size(); ++id) {
    baseline.classes.push_back(
        {names.name(static_cast<ClassId>(id)), std::vector<std::uint64_t>(baseline.bins)});
  }
  for (const Verdict& verdict : classifier.classify(dataset, sample))
    ++baseline.classes[index_of(verdict.class_id)].flows[baseline.bin_of(verdict.score)];
  return baseline;
}

void add_views(Certificate& certificate, std::span<const ViewEvidence> evidence,
               const Dataset& dataset, const TrainOptions& options) {
  if (!options.table) certificate.clients = count_clients(dataset, all_rows(dataset));
  // Where every flow fills its window, they have no view of their own.
  const bool all_open = std::ranges::count(dataset.filled_window, false) == 0;
  if (!options.table && all_open) certificate.full_windows = certificate.limits;
  certificate.views.emplace();
  for (const ViewEvidence& view : evidence.subspan(1)) {
    if (view.view == ViewName{ViewKind::kLater, /*full_windows=*/true}) {
      certificate.full_windows = view.limits;
    } else {
      certificate.views->push_back(view);
    }
  }
}

Model train_on_features(const Dataset& dataset, const TrainOptions& options) {
  std::vector<Task> tasks{class_task(dataset, options)};
  if (options.large_flows) tasks.push_back(large_flow_task(dataset, *options.large_flows));

  const std::size_t limits = count_limits(tasks);
  const Split split = split_rows(dataset, options);
  const bool certifying = certifies(options);
  const CertifyOptions certify_options{
      .risk = (1 - options.confidence) / static_cast<double>(std::max<std::size_t>(limits, 1)),
      .drift_margin = certifying && options.drift_margin};
  require_fitting_flows(tasks.front(), split);
  std::vector<View> views;
  if (certifying) {
    views = views_of(dataset, split, options);
    require_evidence(dataset, split, tasks, views, certify_options.risk);
  }
  if (options.large_flows) require_both_sizes(tasks.back(), split, options.large_flows->over_bytes);

  const Profiles profiles =
      find_profiles(dataset, with_stage_features(options.features, options.stage_axes));
  const TrainingContext context{dataset,      profiles,        split,       views,
                                options.rule, certify_options, options.seed};
  Model model{.table = options.table,
              .window = dataset.window,
              .kernel = options.kernel,
              .seed = options.seed,
              .training_flows = split.training.size()};
  const auto learner = prepare_kernel(context, tasks.front(), options, model);
  std::vector<TrainedChain> chains = train_chains(context, learner.get(), tasks, options);

  const Rows& measured = certifying ? split.latest : split.tuning;
  model.stages = std::move(chains.front().stages);
  if (unit_axes(model).size() > kMaxAxes)
    throw BadRequest(
        fmt::format("the stages read over {} axes in all; name fewer features", kMaxAxes));
  if (limits > 0) {
    model.certificate = {options.rule, options.confidence, split.kind, mix_of(dataset, measured),
                         chains.front().evidence.front().limits};
    if (certifying) add_views(*model.certificate, chains.front().evidence, dataset, options);
  }
  if (options.large_flows) {
    model.large_flows = {options.large_flows->over_bytes, std::move(chains.back().stages.front())};
    model.certificate->large_flows = chains.back().evidence.front().limits.front();
  }
  model.baseline = record_baseline(model, dataset, measured);
  return model;
}

// Chooses questions about the table's columns, and trains a chain on the answers.
Model train_on_table(const Dataset& table, TrainOptions options) {
  constexpr std::size_t kMostRows = 30'000;
  // The answers are split in the same way, so the rows that certify have no part in the choice.
  const Rows rows =
      stratified_sample(table, split_rows(table, options).training, kMostRows, options.seed);
  options.progress(0, "choosing features");
  std::vector<ClassId> classes;
  for (const StageSpec& spec : stage_specs(table, options)) classes.push_back(spec.label);
  const Questions questions = search_questions(table, options.features, rows, classes);
  if (questions.empty()) {
    throw std::runtime_error("no column tells the classes apart; add rows or columns");
  }
  options.features = question_names(questions);
  options.selection = Selection::kNone;
  options.table = questions;
  return train_on_features(answered(table, questions), options);
}

}  // namespace

Model train_model(const Dataset& dataset, const TrainOptions& options) {
  return dataset.texts ? train_on_table(dataset, options) : train_on_features(dataset, options);
}

}  // namespace flowsieve
