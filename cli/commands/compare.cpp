#include <algorithm>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/training_arguments.h"
#include "cli/reports/progress.h"
#include "io/capture/overwrite_check.h"
#include "io/system/errors.h"
#include "models/baselines/comparison.h"
#include "models/dataset/cell_values.h"
#include "models/training/candidate_features.h"
#include "models/training/split.h"
#include "models/training/stage_specs.h"

namespace flowsieve {
namespace {

struct CompareArguments {
  TrainArguments training;
  std::vector<std::string> test;
  std::vector<std::string> methods;  // empty for all that apply
  std::optional<std::size_t> sample;
  std::string format;
  std::string report;
};

constexpr double kTestShare = 0.4;
constexpr std::size_t kMostTestRows = 100'000;
constexpr std::size_t kMostGaussianStages = 6;  // more would take minutes

// Each of these gives, in words, where the test rows come from.
std::string hold_out_test(ComparisonSetup& setup) {
  Split split = split_rows(setup.dataset, kTestShare, setup.options.seed);
  if (split.held_out.empty()) throw std::runtime_error("too few rows to hold some out; add --test");
  setup.training = std::move(split.training);
  setup.test = std::move(split.held_out);
  return fmt::format("{} {} of each label",
                     split.kind == SplitKind::kTime ? "the latest" : "a random",
                     percent(kTestShare));
}

std::string load_test(ComparisonSetup& setup, const CompareArguments& arguments, Inputs found) {
  Dataset& dataset = setup.dataset;
  setup.training = all_rows(dataset);
  TableNeeds needs = dataset.texts ? TableNeeds{} : columns_to_train_on(arguments.training);
  needs.window_kind = dataset.window.kind;
  load_into(dataset, {arguments.test, arguments.training.inputs.label}, std::move(found), needs,
            &setup.keys);
  for (Row row = setup.training.size(); row < dataset.size(); ++row) setup.test.push_back(row);
  return fmt::format("from {}", fmt::join(arguments.test, ", "));
}

// Also refuses classes and limits that do not fit the data, before the long work begins.
void choose_kernel(ComparisonSetup& setup, const CompareArguments& arguments) {
  const std::size_t stages = stage_specs(setup.dataset, setup.options).size();
  setup.options.kernel = arguments.training.kernel.value_or(
      stages > kMostGaussianStages ? Kernel::kMatch : Kernel::kGaussian);
}

// The other methods take one look, at the longest window.
void choose_columns(ComparisonSetup& setup) {
  Dataset& dataset = setup.dataset;
  const TrainOptions& options = setup.options;
  if (dataset.of_flows()) tabulate(dataset);
  setup.columns = dataset.texts
                      ? candidate_columns(options.features, dataset)
                      : candidate_features(options.features, dataset.window, *options.kernel);
}

std::vector<Method> chosen_methods(const ComparisonSetup& setup,
                                   const CompareArguments& arguments) {
  std::vector<Method> methods = methods_for(setup);
  std::vector<std::string> names;
  for (Method& method : methods) {
    names.push_back(method.name);
    if (arguments.sample) method.most_rows = static_cast<double>(*arguments.sample);
  }
  for (const std::string& name : arguments.methods) {
    if (std::ranges::count(names, name) > 0) continue;
    throw BadRequest(fmt::format("{} is no method for this input; choose from {}", in_quotes(name),
                                 fmt::join(names, ", ")));
  }
  std::erase_if(methods, [&](const Method& method) {
    return !arguments.methods.empty() && std::ranges::count(arguments.methods, method.name) == 0;
  });
  return methods;
}

std::vector<MethodResult> run_with_progress(ComparisonSetup& setup,
                                            const CompareArguments& arguments) {
  Progress progress("Comparing");
  std::string running;
  double done = 0;
  setup.options.progress = [&](double /*share*/, std::string_view activity) {
    progress.update(done, fmt::format("{}, {}", running, activity));
  };
  return run_methods(setup, chosen_methods(setup, arguments),
                     [&](double share, std::string_view method) {
                       std::tie(done, running) = std::pair{share, method};
                       progress.update(done, running);
                     });
}

Comparison make_comparison(const CompareArguments& arguments, Inputs training, Inputs test) {
  ComparisonSetup setup{.options = options_of(arguments.training)};
  setup.dataset = load_training_set(arguments.training, std::move(training), &setup.keys);
  choose_kernel(setup, arguments);
  Comparison comparison{.noun = noun_for(setup.dataset.texts.has_value()),
                        .split = arguments.test.empty()
                                     ? hold_out_test(setup)
                                     : load_test(setup, arguments, std::move(test))};
  choose_columns(setup);
  if (setup.test.size() > kMostTestRows) {
    comparison.split =
        fmt::format("a sample of {}, {}", with_commas(setup.test.size()), comparison.split);
    setup.test = stratified_sample(setup.dataset, setup.test, kMostTestRows, setup.options.seed);
  }
  comparison.training_rows = setup.training.size();
  comparison.test_rows = setup.test.size();
  for (MethodResult& result : run_with_progress(setup, arguments)) {
    if (result.failure.empty()) {
      comparison.results.push_back(std::move(result));
    } else {
      std::erase(result.failure, '\n');  // TooFewFlows has a line for each limit
      warn(fmt::format("{} is left out: {}", result.name, result.failure));
    }
  }
  if (comparison.results.empty()) throw std::runtime_error("no method could be trained");
  return comparison;
}

void compare(const CompareArguments& arguments) try {
  const LabelledInputs& inputs = arguments.training.inputs;
  Inputs training = find_inputs(inputs.paths, warn);
  Inputs test = find_inputs(arguments.test, warn);
  for (const std::string& output : {arguments.report, std::string("-")})
    refuse_overwrite(output, {label_file(inputs.label)}, {&training, &test});
  std::optional<OutputFile> report;  // first, so that a bad path wastes no time
  if (!arguments.report.empty()) report.emplace(arguments.report);
  const Comparison comparison = make_comparison(arguments, std::move(training), std::move(test));
  if (report) {
    report->write(comparison_html(comparison));
    report->commit();
  }
  print_result(arguments.format == "json" ? comparison_json(comparison)
                                          : comparison_text(comparison));
} catch (const BadRequest& error) {
  throw ExitError(kWrongUsage, error.what());
}

}  // namespace

void add_compare(CLI::App& app) {
  const auto [command, arguments] = add_command(
      app, "compare", "Score the chain beside the standard methods, on your data", compare);
  add_labelled_inputs(command, arguments.training.inputs);
  add_list(command, "--test", arguments.test, "By default the latest 40% of each label")
      ->type_name("INPUT");
  command.add_option("--format", arguments.format, "By default table")
      ->check(CLI::IsMember({"table", "json"}));
  command.add_option("--report", arguments.report, "Also write a page")->type_name("FILE.html");
  add_list(command, "--methods", arguments.methods, "By default all that apply")
      ->delimiter(',')
      ->type_name("A,B,...");
  command
      .add_option(
          "--sample", arguments.sample,
          "Train every method on this many rows; by default, on what it can in some seconds")
      ->check(CLI::Range(500, 1'000'000'000));
  add_limit_options(command, arguments.training);
  add_choice(command, "--kernel", arguments.training.kernel, kKernels,
             "The chain's; by default gaussian, or match for over six classes");
  add_feature_options(command, arguments.training);
}

}  // namespace flowsieve
