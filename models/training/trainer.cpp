#include "models/training/trainer.h"

#include <algorithm>

#include <fmt/core.h>

#include "models/dataset/cell_values.h"
#include "models/evaluation/row_classifier.h"
#include "models/evaluation/wording.h"
#include "models/tabular/question_search.h"
#include "models/training/advice.h"
#include "models/training/candidate_features.h"
#include "models/training/certification.h"
#include "models/training/cuts.h"
#include "models/training/looks.h"

namespace flowsieve {
namespace {

// Calls are known by their rhythm, and may open as STUN does.
constexpr std::string_view kCallClass = "rtp";
constexpr std::string_view kCallSetUpClass = "stun";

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
                      std::span<const View> views, double risk, const TrainOptions& options) {
  std::vector<std::string> lines;
  for (const Task& task : tasks) {
    for (const StageSpec& spec : task.specs) {
      for (const Constraint& constraint : spec.constraints) {
        if (auto text = missing_evidence(dataset, split, task, constraint, views, risk, options))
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

// Whether most flows of the label are long enough for a look at rhythm, and some others are too.
bool shows_rhythm(const Dataset& dataset, ClassId label) {
  Count own;
  bool others = false;
  for (Row row = 0; row < dataset.datagrams.size(); ++row) {
    const bool is_long = dataset.datagrams[row].size() >= kShortestStretch;
    if (dataset.labels[row] == label) own = {own.events + is_long, own.trials + 1};
    others |= is_long && dataset.labels[row] != label;
  }
  return others && 2 * own.events > own.trials;
}

void choose_turns(Task& task, const Dataset& dataset, const TrainOptions& options) {
  const std::vector<ClassId> asked =
      classes_named(task, options.by_rhythm.value_or(std::vector<std::string>{}), "--rhythm");
  const bool by_default = !options.by_rhythm && options.looks.size() > 1;
  for (StageSpec& spec : task.specs) {
    const std::string& name = task.names.name(spec.label);
    const bool is_asked = std::ranges::count(asked, spec.label) > 0;
    if (!is_asked && !(by_default && name == kCallClass)) continue;
    spec.by_rhythm = shows_rhythm(dataset, spec.label);
    if (is_asked && !spec.by_rhythm) {
      throw BadRequest(fmt::format(
          "--rhythm needs most flows of {}, and some others, to be UDP with {} datagrams or more, "
          "in captures or in the columns datagrams and gaps",
          in_quotes(name), kShortestStretch));
    }
  }
  const bool any = std::ranges::any_of(task.specs, &StageSpec::by_rhythm);
  for (StageSpec& spec : task.specs)
    spec.waits = any && !spec.by_rhythm && task.names.name(spec.label) == kCallSetUpClass;
}

Task class_task(const Dataset& dataset, const TrainOptions& options) {
  Task task{dataset.names, dataset.labels, stage_specs(dataset, options)};
  task.first = classes_named(task, options.first, "--order");
  choose_turns(task, dataset, options);
  if (!options.stage_axes.empty() && (options.kernel == Kernel::kMatch || options.table))
    throw BadRequest("--stage-features needs flows and the Gaussian kernel");
  if (!options.table) check_feature_words(options.features, dataset.window);
  require_in_window(with_stage_features({}, options.stage_axes),
                    {dataset.window.kind, options.first_look(dataset)});
  std::vector<std::string> with_axes(options.stage_axes.size());
  std::ranges::transform(options.stage_axes, with_axes.begin(), &StageAxes::name);
  for (const ClassId label : classes_named(task, with_axes, "--stage-features")) {
    if (!std::ranges::find(task.specs, label, &StageSpec::label)->by_rhythm) continue;
    throw BadRequest(fmt::format("--stage-features names {}, which is known by its rhythm",
                                 in_quotes(task.names.name(label))));
  }
  return task;
}

// The fits of a task's classes. Its specs are the looks' jobs from `first_job` on.
std::vector<ClassFits> fits_by_class(const Task& task, std::size_t first_job,
                                     std::span<const FittedLook> looks) {
  std::vector<ClassFits> all;
  for (const StageSpec& spec : task.specs) {
    const std::size_t job = first_job + all.size();
    ClassFits& fits = all.emplace_back();
    for (std::size_t at = 0; at < looks.size(); ++at) {
      const FittedLook& look = looks[at];
      if (look.fits[job]) {
        fits.push_back({&look.profiles, &*look.fits[job],
                        static_cast<std::uint8_t>(spec.waits ? kMaxLooks : at)});
      } else if (at == (spec.by_rhythm ? looks.size() - 1 : 0)) {
        throw BadRequest(fmt::format(
            "among the flows to fit on, {} or all other labels have none that its first look could "
            "read; add some, or choose another --window or --packets",
            in_quotes(task.names.name(spec.label))));
      }
    }
  }
  return all;
}

// Sorts each class's stages into the model's looks.
void add_stages(Model& model, TrainedChain& chain, std::span<const FittedLook> looks) {
  std::vector<LaterLook> later;
  for (const FittedLook& look : looks.subspan(1)) {
    if (!reads_rhythm(look.packets)) later.push_back({look.packets, look.axes, look.patterns});
  }
  for (std::vector<LookStage>& own : chain.stages) {
    model.stages.push_back(std::move(own.front().stage));
    for (LookStage& next : std::span(own).subspan(1))
      later[next.turn - 1].stages.push_back(std::move(next.stage));
  }
  // An empty look between two others stays, since it says which flows the next is taken at.
  while (!later.empty() && later.back().stages.empty()) later.pop_back();
  if (!later.empty()) model.later_looks = std::move(later);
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
               const Dataset& dataset, const Rows& flows, const TrainOptions& options) {
  if (!options.table) certificate.clients = count_clients(dataset, flows);
  // Where every flow fills its window, they have no view of their own.
  const bool all_open =
      std::ranges::all_of(flows, [&](Row row) { return options.fills_window(dataset, row); });
  if (!options.table && all_open) certificate.full_windows = certificate.limits;
  certificate.views.emplace();
  for (const ViewEvidence& view : evidence.subspan(1)) {
    if (view.view == ViewName{ViewKind::kLater, /*full_windows=*/true}) {
      certificate.full_windows = view.limits;
    } else if (view.view.kind != ViewKind::kCuts) {  // which bounds nothing
      certificate.views->push_back(view);
    }
  }
}

Model train_on_features(Dataset dataset, const TrainOptions& options) {
  std::vector<Task> tasks{class_task(dataset, options)};
  if (options.large_flows) tasks.push_back(large_flow_task(dataset, *options.large_flows));

  const std::size_t limits = count_limits(tasks);
  Split split = split_rows(dataset, options);
  const bool certifying = certifies(options);
  const CertifyOptions certify_options{
      .risk = (1 - options.confidence) / static_cast<double>(std::max<std::size_t>(limits, 1)),
      .drift_margin = certifying && options.drift_margin};
  require_fitting_flows(tasks.front(), split);
  std::vector<View> views;
  if (certifying) {
    views = views_of(dataset, split, options);
    require_evidence(dataset, split, tasks, views, certify_options.risk, options);
  }
  if (options.large_flows) require_both_sizes(tasks.back(), split, options.large_flows->over_bytes);

  Model model{
      .table = options.table, .seed = options.seed, .training_flows = split.training.size()};
  const Rows flows = all_rows(dataset);
  const Rows measured = certifying ? split.latest : split.tuning;
  add_cuts(dataset, split, views);
  tasks.front().labels = dataset.labels;
  if (options.large_flows) tasks.back() = large_flow_task(dataset, *options.large_flows);

  const TrainingContext context{dataset, split, views, options, certify_options};
  const std::vector<FittedLook> looks = fit_looks(context, tasks);
  model.window = {dataset.window.kind, looks.front().packets};
  model.kernel = looks.front().kernel;
  model.axes = looks.front().axes;
  model.patterns = looks.front().patterns;
  options.progress(1, "setting thresholds");
  TrainedChain chain = join_stages(context, tasks.front(), fits_by_class(tasks.front(), 0, looks));
  add_stages(model, chain, looks);
  for (const LookParts& look : looks_of(model)) {
    if (look.unit_axes().size() <= kMaxAxes) continue;
    throw BadRequest(
        fmt::format("the stages of a look read over {} axes; name fewer features", kMaxAxes));
  }
  if (limits > 0) {
    model.certificate = {options.rule, options.confidence, split.kind, mix_of(dataset, measured),
                         chain.evidence.front().limits};
    if (certifying) add_views(*model.certificate, chain.evidence, dataset, flows, options);
  }
  if (options.large_flows) {
    const Task& task = tasks.back();
    chain = join_stages(context, task, fits_by_class(task, tasks.front().specs.size(), looks));
    model.large_flows = {options.large_flows->over_bytes,
                         std::move(chain.stages.front().front().stage)};
    model.certificate->large_flows = chain.evidence.front().limits.front();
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
  const Questions questions =
      search_questions(table, candidate_columns(options.features, table), rows, classes);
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
