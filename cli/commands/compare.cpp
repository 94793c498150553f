#include "cli/commands/compare.h"

#include <algorithm>

#include <fmt/format.h>

#include "cli/commands/clue_collector.h"
#include "cli/reports/progress.h"
#include "io/capture/overwrite_check.h"
#include "io/system/errors.h"
#include "io/system/output_file.h"
#include "models/baselines/comparison.h"
#include "models/dataset/cell_values.h"
#include "models/training/goals.h"
#include "models/training/split.h"

namespace flowsieve {
namespace {

constexpr double kTestShare = 0.4;
constexpr std::size_t kMostTestRows = 100'000;
constexpr std::size_t kMostGaussianStages = 6;  // more would take minutes

// Each of these gives, in words, where the test rows come from.
std::string hold_out_test(Contest& contest) {
  Split split = split_rows(contest.dataset, kTestShare, contest.options.seed);
  if (split.held_out.empty()) throw std::runtime_error("too few rows to hold some out; add --test");
  contest.training = std::move(split.training);
  contest.test = std::move(split.held_out);
  return fmt::format("{} {} of each label",
                     split.kind == SplitKind::kTime ? "the latest" : "a random",
                     percent(kTestShare));
}

std::string load_test(Contest& contest, const CompareArguments& arguments, Inputs found,
                      const LoadHooks& hooks) {
  Dataset& dataset = contest.dataset;
  contest.training = all_rows(dataset);
  const TableNeeds needs{.window_kind = dataset.window.kind,
                         .window_length = dataset.window.length,
                         .features = contest.options.features};
  dataset = load_dataset({arguments.test, arguments.training.inputs.label}, std::move(found),
                         std::move(dataset), needs, hooks);
  for (Row row = contest.training.size(); row < dataset.size(); ++row) contest.test.push_back(row);
  return fmt::format("from {}", fmt::join(arguments.test, ", "));
}

// Also refuses classes and limits that do not fit the data, before the long work begins.
void choose_kernel(Contest& contest, const CompareArguments& arguments) {
  const std::size_t stages = make_goals(contest.dataset, contest.options).size();
  TrainArguments training = arguments.training;
  training.kernel =
      arguments.kernel.value_or(stages > kMostGaussianStages ? Kernel::kMatch : Kernel::kGaussian);
  contest.options.kernel = training.kernel;
  contest.options.features = feature_pool(training, contest.dataset);
}

std::vector<Method> chosen_methods(const Contest& contest, const CompareArguments& arguments) {
  std::vector<Method> methods = methods_for(contest);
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

std::vector<MethodResult> run_with_progress(Contest& contest, const CompareArguments& arguments) {
  Progress progress("Comparing");
  std::string running;
  double done = 0;
  contest.options.progress = [&](double /*share*/, std::string_view activity) {
    progress.update(done, fmt::format("{}, {}", running, activity));
  };
  return run_methods(contest, chosen_methods(contest, arguments),
                     [&](double share, std::string_view method) {
                       std::tie(done, running) = std::pair{share, method};
                       progress.update(done, running);
                     });
}

Comparison make_comparison(const CompareArguments& arguments, Inputs training, Inputs test) {
  ClueCollector collector;
  Contest contest{.dataset = flow_dataset(), .options = options_of(arguments.training)};
  contest.dataset = load_training_set(arguments.training, std::move(training), collector.hooks());
  choose_kernel(contest, arguments);
  Comparison comparison{
      .noun = noun_for(contest.dataset.texts.has_value()),
      .split = arguments.test.empty()
                   ? hold_out_test(contest)
                   : load_test(contest, arguments, std::move(test), collector.hooks())};
  contest.clues = collector.take();
  if (contest.test.size() > kMostTestRows) {
    comparison.split =
        fmt::format("a sample of {}, {}", with_commas(contest.test.size()), comparison.split);
    contest.test =
        stratified_sample(contest.dataset, contest.test, kMostTestRows, contest.options.seed);
  }
  comparison.training_rows = contest.training.size();
  comparison.test_rows = contest.test.size();
  for (MethodResult& result : run_with_progress(contest, arguments)) {
    if (result.failure.empty()) {
      comparison.results.push_back(std::move(result));
    } else {
      std::erase(result.failure, '\n');  // a shortage of flows has a line for each limit
      warn(fmt::format("{} is left out: {}", result.name, result.failure));
    }
  }
  if (comparison.results.empty()) throw std::runtime_error("no method could be trained");
  return comparison;
}

}  // namespace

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
    report->write(comparison_report(comparison));
    report->commit();
  }
  OutputFile out("");
  out.write(arguments.format == "json" ? comparison_json(comparison) : comparison_text(comparison));
  out.commit();
} catch (const BadRequest& error) {
  throw ExitError(kWrongUsage, error.what());
}

}  // namespace flowsieve
