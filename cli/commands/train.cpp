#include "cli/commands/train.h"

#include <algorithm>

#include <fmt/format.h>

#include "cli/reports/progress.h"
#include "io/capture/overwrite_check.h"
#include "io/system/errors.h"
#include "io/system/output_file.h"
#include "io/system/printable.h"
#include "models/chain/model_file.h"
#include "models/evaluation/wording.h"
#include "models/tabular/table.h"
#include "models/tabular/table_trainer.h"
#include "models/training/goals.h"
#include "models/training/pool.h"
#include "models/training/trainer.h"

namespace flowsieve {
namespace {

std::vector<StageAxes> stage_axes_of(const TrainArguments& arguments) {
  std::vector<StageAxes> stages(arguments.stage_features.size());
  std::ranges::transform(arguments.stage_features, stages.begin(), parse_stage_axes);
  return stages;
}

TableNeeds columns_to_train_on(const TrainArguments& arguments) {
  const WindowSpec widest{arguments.window.value_or(WindowKind::kPackets),
                          static_cast<std::uint8_t>(arguments.packets)};
  return {.window_kind = arguments.window,
          .window_length = widest.length,
          .features =
              with_stage_features(flow_feature_pool(arguments.features, widest, arguments.kernel),
                                  stage_axes_of(arguments)),
          .bytes = arguments.large_bytes.has_value()};
}

// Returns how many rows they add.
std::size_t append_inputs(const TrainArguments& arguments, const std::vector<std::string>& paths,
                          Inputs found, Dataset& dataset) {
  if (paths.empty()) return 0;
  const std::size_t before = dataset.size();
  TableNeeds needs = dataset.texts ? TableNeeds{} : columns_to_train_on(arguments);
  needs.window_kind = dataset.window.kind;
  dataset = load_dataset({paths, arguments.inputs.label}, std::move(found), std::move(dataset),
                         std::move(needs), {});
  return dataset.size() - before;
}

void warn_of_gaps(const Dataset& dataset) {
  const auto check = [&](const auto& column, std::string_view what, std::string_view effect) {
    if (column.empty() || dataset.covers(column)) return;
    warn(fmt::format("{} flows have no {}, so {}", with_commas(dataset.size() - column.size()),
                     what, effect));
  };
  check(dataset.starts, "start", "flows are split at random, not by time");
  check(dataset.protocols, "proto", "no stage is tied to TCP or UDP");
}

Model train_with_progress(const Dataset& dataset, TrainOptions options) {
  Progress progress("Training");
  options.progress = [&](double share, std::string_view activity) {
    progress.update(share, activity);
  };
  return dataset.texts ? train_table_model(dataset, options) : train_model(dataset, options);
}

void report(const Model& model, const std::string& path) {
  const auto check = [](const Stage& stage, const std::string& name) {
    if (stage.enabled) return;
    warn(name +
         " is disabled: no threshold could be certified for it; loosen its limits or add flows");
  };
  for (const Stage& stage : model.stages) check(stage, stage.name);
  if (model.large_flows) check(model.large_flows->stage, "the large-flow stage");
  if (path == "-") return;
  const bool certified = model.certificate && model.certificate->rule == Rule::kCertified;
  fmt::print(stderr, "Wrote {}: {} stage(s), {}. `flowsieve show` describes it.\n", printable(path),
             std::ranges::count(model.stages, true, &Stage::enabled),
             certified ? "limits certified" : "no limit certified");
}

void train_or_refuse(const TrainArguments& arguments) {
  TrainOptions options = options_of(arguments);
  Inputs training = find_inputs(arguments.inputs.paths, warn);
  Inputs tuning = find_inputs(arguments.tune_on, warn);
  Inputs held_out = find_inputs(arguments.certify_on, warn);
  refuse_overwrite(arguments.output, {label_file(arguments.inputs.label)},
                   {&training, &tuning, &held_out});
  OutputFile out(arguments.output);  // first, so that a bad path wastes no time
  Dataset dataset = load_training_set(arguments, std::move(training));
  options.given_tuning = append_inputs(arguments, arguments.tune_on, std::move(tuning), dataset);
  options.given_held_out =
      append_inputs(arguments, arguments.certify_on, std::move(held_out), dataset);
  options.full_windows = arguments.full_windows;
  warn_of_gaps(dataset);
  options.features = feature_pool(arguments, dataset);
  const Model model = train_with_progress(dataset, options);
  const std::string text = write_model(model);
  if (text.size() > kMaxModelBytes) {
    throw std::runtime_error(fmt::format(
        "the model would exceed {} MiB; train on fewer classes or flows", kMaxModelBytes >> 20));
  }
  out.write(text);
  out.commit();
  report(model, arguments.output);
}

}  // namespace

TrainOptions options_of(const TrainArguments& arguments) {
  TrainOptions options{.classes = arguments.classes,
                       .first = arguments.order,
                       .stage_axes = stage_axes_of(arguments),
                       .kernel = arguments.kernel,
                       .selection = arguments.selection,
                       .vectors_per_point = arguments.vectors_per_point,
                       .rule = arguments.rule,
                       .confidence = parse_percent(arguments.confidence),
                       .seed = arguments.seed};
  if (options.confidence < 0.5) throw BadRequest("--confidence must be at least 50%");
  for (const auto& text : arguments.far) options.limits.push_back(parse_limit(Rate::kFar, text));
  for (const auto& text : arguments.fdr) options.limits.push_back(parse_limit(Rate::kFdr, text));
  if (arguments.large_bytes)
    options.large_flows = {*arguments.large_bytes, parse_percent(arguments.large_fdr)};
  return options;
}

std::vector<std::string> feature_pool(const TrainArguments& arguments, const Dataset& dataset) {
  return dataset.texts ? table_column_pool(arguments.features, dataset)
                       : flow_feature_pool(arguments.features, dataset.window, arguments.kernel);
}

Dataset load_training_set(const TrainArguments& arguments, Inputs found, const LoadHooks& hooks) {
  if (holds_flows(found)) {
    return load_dataset(arguments.inputs, std::move(found), flow_dataset(),
                        columns_to_train_on(arguments), hooks);
  }
  if (arguments.window || arguments.large_bytes || arguments.packets != WindowSpec{}.length) {
    throw BadRequest(
        fmt::format("--window, --packets and --large-flows are for flows, and {} has no column "
                    "packet1 or data1",
                    found.tables.front().path));
  }
  return load_dataset(arguments.inputs, std::move(found), table_dataset({}), {}, hooks);
}

void train(const TrainArguments& arguments) {
  try {
    train_or_refuse(arguments);
  } catch (const BadRequest& error) {
    throw ExitError(kWrongUsage, error.what());
  } catch (const TooFewFlows& error) {
    // It has a line for each limit, and labels cannot hold a newline.
    throw ExitError(kLimitNotMet, error.what(), Newlines::kKeep);
  }
}

}  // namespace flowsieve
