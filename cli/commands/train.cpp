#include <algorithm>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/training_arguments.h"
#include "cli/reports/progress.h"
#include "io/capture/overwrite_check.h"
#include "io/system/errors.h"
#include "io/system/printable.h"
#include "models/evaluation/description.h"
#include "models/evaluation/wording.h"
#include "models/training/trainer.h"

namespace flowsieve {
namespace {

// Gives the number of rows that they add.
std::size_t load_more(const TrainArguments& arguments, const std::vector<std::string>& paths,
                      Inputs found, Dataset& dataset) {
  if (paths.empty()) return 0;
  TableNeeds needs = dataset.texts ? TableNeeds{} : columns_to_train_on(arguments);
  needs.window_kind = dataset.window.kind;
  return load_into(dataset, {paths, arguments.inputs.label}, std::move(found), std::move(needs));
}

void warn_of_gaps(const Dataset& dataset) {
  const auto check = [&](std::size_t without, std::string_view what, std::string_view effect) {
    if (without == 0 || without == dataset.size()) return;
    warn(fmt::format("{} flows have no {}, so {}", with_commas(without), what, effect));
  };
  const std::size_t untimed = std::ranges::count(dataset.starts, kNoStart);
  check(untimed, "start",
        2 * untimed > dataset.size() ? "flows are split at random, not by time"
                                     : "they count as the earliest");
  check(std::ranges::count_if(dataset.origins, [](const Origin& origin) { return !origin.client; }),
        "src_ip", "no limit is tested on their hosts");
  check(dataset.size() - dataset.protocols.size(), "proto", "no stage is tied to TCP or UDP");
  check(dataset.without_rhythm, "columns datagrams and gaps",
        "no limit is tested on their rhythm, or on joining them midway");
}

Model train_with_progress(const Dataset& dataset, TrainOptions options) {
  Progress progress("Training");
  options.progress = [&](double share, std::string_view activity) {
    progress.update(share, activity);
  };
  return train_model(dataset, options);
}

void tell_of_model(const Model& model, const std::string& path) {
  const auto check = [](const Stage& stage, const std::string& name) {
    if (stage.advice) warn(fmt::format("{} is disabled. {}", name, *stage.advice));
  };
  for (const Stage& stage : model.stages) check(stage, stage.name);
  if (model.large_flows) check(model.large_flows->stage, "the large-flow stage");
  fmt::print(stderr, "{}", summarise(model));
  if (path != "-")
    fmt::print(stderr, "\nWrote {}. `flowsieve show` gives the evidence.\n", printable(path));
}

void train(const TrainArguments& arguments) try {
  TrainOptions options = options_of(arguments);
  Inputs training = find_inputs(arguments.inputs.paths, warn);
  Inputs tuning = find_inputs(arguments.tune_on, warn);
  Inputs held_out = find_inputs(arguments.certify_on, warn);
  refuse_overwrite(arguments.output, {label_file(arguments.inputs.label)},
                   {&training, &tuning, &held_out});
  OutputFile out(arguments.output);  // first, so that a bad path wastes no time
  Dataset dataset = load_training_set(arguments, std::move(training));
  options.given_tuning = load_more(arguments, arguments.tune_on, std::move(tuning), dataset);
  options.given_held_out = load_more(arguments, arguments.certify_on, std::move(held_out), dataset);
  warn_of_gaps(dataset);
  const Model model = train_with_progress(dataset, options);
  const std::string text = write_model(model);
  if (text.size() > kMaxModelBytes) {
    throw std::runtime_error(fmt::format(
        "the model would exceed {} MiB; train on fewer classes or flows", kMaxModelBytes >> 20));
  }
  out.write(text);
  out.commit();
  tell_of_model(model, arguments.output);
} catch (const BadRequest& error) {
  throw ExitError(kWrongUsage, error.what());
} catch (const TooFewFlows& error) {
  // It has a line for each limit, and labels cannot hold a newline.
  throw ExitError(kLimitNotMet, error.what(), Newlines::kKeep);
}

void add_large_flow_options(CLI::App& command, TrainArguments& arguments) {
  CLI::Option* large =
      command
          .add_option("--large-flows", arguments.large_bytes,
                      "Add a stage that marks flows which will exceed this, such as 100kB")
          ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
          ->type_name("SIZE");
  command.add_option("--large-fdr", arguments.large_fdr, "That stage's FDR limit; by default 20%")
      ->type_name("PERCENT")
      ->needs(large);
}

}  // namespace

void add_train(CLI::App& app) {
  const auto [command, arguments] =
      add_command(app, "train", "Train a model, and certify its error limits", train);
  add_labelled_inputs(command, arguments.inputs);
  command.add_option("-o,--output", arguments.output, "The model to write")
      ->type_name("FILE")
      ->required();
  add_limit_options(command, arguments);
  add_large_flow_options(command, arguments);
  add_list(command, "--tune-on", arguments.tune_on,
           "Choose features and settings by these flows, instead of by a share of the INPUTs")
      ->type_name("INPUT");
  add_list(command, "--certify-on", arguments.certify_on,
           "Certify the limits on these flows, instead of on a share of the INPUTs")
      ->type_name("INPUT");
  command.add_flag("--full-windows,!--no-full-windows", arguments.full_windows,
                   "Each limit must also hold over the flows that fill their window, which policy "
                   "reaches; on by default");
  command
      .add_option("--vectors-per-point", arguments.vectors_per_point,
                  "How many support vectors a point of recall is worth; by default 1000, and "
                  "fewer give faster verdicts")
      ->check(CLI::Range(1, 1'000'000).description(""));
  add_choice(command, "--kernel", arguments.kernel, kKernels,
             "By default the one that does better on these flows");
  add_feature_options(command, arguments);
  add_list(command, "--rhythm", arguments.by_rhythm,
           "Name these classes by the rhythm of their datagrams; by default rtp")
      ->delimiter(',')
      ->type_name("A,B,...");
  add_list(command, "--order", arguments.order,
           "Begin the chain with these classes; by default training chooses the order")
      ->delimiter(',')
      ->type_name("A,B,...");
  add_list(command, "--stage-features", arguments.stage_features,
           "Give one class's stage features of its own, each with a weight: dns=data1*2,growth")
      ->type_name("CLASS=A,B*WEIGHT,...");
}

}  // namespace flowsieve
