#include <algorithm>

#include <fmt/format.h>

#include "cli/commands/commands.h"
#include "cli/commands/labelled_inputs.h"
#include "cli/reports/progress.h"
#include "io/capture/overwrite_check.h"
#include "io/system/errors.h"
#include "io/system/loose_name.h"
#include "models/dataset/cell_values.h"
#include "models/evaluation/evaluation_output.h"
#include "models/evaluation/wording.h"
#include "models/tabular/table.h"

namespace flowsieve {
namespace {

struct EvaluateArguments {
  LabelledInputs inputs;
  std::string model;  // empty for the shipped one
  std::optional<PeriodKind> by;
  std::string format = "table";
  std::string report;
};

// The report has plots over time even without --by.
std::optional<PeriodKind> period_to_plot(const Dataset& dataset) {
  if (std::ranges::count(dataset.starts, kNoStart) > 0) return std::nullopt;
  const auto [first, last] = std::ranges::minmax(dataset.starts);
  return last - first > std::chrono::weeks{1} ? PeriodKind::kDay : PeriodKind::kHour;
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr std::size_t kShown = 20;
  std::vector<std::string> shown;
  for (const std::string& name : std::span(names).first(std::min(names.size(), kShown)))
    shown.push_back(in_quotes(name));
  return fmt::format(
      "{}{}", fmt::join(shown, ", "),
      names.size() > kShown ? fmt::format(" and {} more", names.size() - kShown) : "");
}

// Labels that match no class make every verdict an error, which says nothing of the model. Flows
// that are meant as negatives say so, with `unknown` or the true class of a pairwise limit.
void check_labels(const Evaluation& evaluation) {
  std::vector<std::string> classes;
  classes.reserve(evaluation.classes.size());
  for (const ClassId id : evaluation.classes) classes.push_back(evaluation.names.name(id));
  std::vector<std::string> labels;
  std::string hint;
  bool any_class = false;
  bool all_negatives = true;
  for (const ClassId id : evaluation.labels) {
    if (evaluation.overall.classes.recall(id).trials == 0) continue;
    const std::string& label = labels.emplace_back(evaluation.names.name(id));
    if (std::ranges::count(classes, label) > 0) {
      any_class = true;
      continue;
    }
    const auto is_in_pair = [&](const CheckedLimit& one) { return one.limit.truly == label; };
    all_negatives &= id == ClassId::kUnknown || std::ranges::any_of(evaluation.limits, is_in_pair);
    const auto alike = std::ranges::find(classes, loose_name(label), loose_name);
    if (alike != classes.end() && hint.empty()) {
      hint = fmt::format(
          "the label {} differs from the class {} only in case or punctuation; spell them alike",
          in_quotes(label), in_quotes(*alike));
    }
  }
  if (!any_class && !all_negatives) {
    throw std::runtime_error(fmt::format(
        "no label is a class of this model: the labels are {}, and the classes are {}; {}",
        some_of(labels), some_of(classes),
        hint.empty() ? "check --model and --label, or label every flow `unknown` to measure false "
                       "alarms alone"
                     : hint));
  }
  if (!hint.empty()) warn(hint);
  if (!any_class)
    warn("no flow is labelled with a class of this model, so this measures false alarms alone");
}

void throw_broken_limits(const Evaluation& evaluation) {
  std::vector<std::string> broken;
  for (const CheckedLimit& limit : evaluation.limits) {
    if (limit.standing(evaluation.overall) != Standing::kBroken) continue;
    broken.push_back(fmt::format("{} is {}, over its limit of {}", name_of(limit.limit),
                                 percent(limit.errors(evaluation.overall).rate()),
                                 percent(limit.limit.at_most)));
  }
  if (broken.empty()) return;
  throw ExitError(kLimitNotMet,
                  fmt::format("{}; train again on recent flows", fmt::join(broken, "; ")));
}

void evaluate(const EvaluateArguments& arguments) {
  const Model model = chosen_model(arguments.model);
  Inputs found = find_inputs(arguments.inputs.paths, warn);
  for (const std::string& output : {arguments.report, std::string("-")})
    refuse_overwrite(output, {arguments.model, label_file(arguments.inputs.label)}, {&found});
  std::optional<OutputFile> report;
  if (!arguments.report.empty()) report.emplace(arguments.report);
  TableNeeds needs = needs_of(model);
  needs.start = arguments.by.has_value();
  needs.bytes = model.large_flows.has_value();
  Dataset dataset = model.table ? table_dataset({}) : Dataset{};
  load_into(dataset, arguments.inputs, std::move(found), needs);
  if (model.table) dataset = answered(dataset, *model.table);

  Evaluation evaluation = evaluate_model(
      model, dataset, report && !arguments.by ? period_to_plot(dataset) : arguments.by);
  check_labels(evaluation);
  if (report) {
    report->write(evaluation_html(evaluation, model, dataset));
    report->commit();
  }
  if (!arguments.by) evaluation.periods.clear();
  print_result(arguments.format == "json" ? evaluation_json(evaluation)
                                          : evaluation_text(evaluation));
  throw_broken_limits(evaluation);
}

}  // namespace

void add_evaluate(CLI::App& app) {
  const auto [command, arguments] = add_command(
      app, "evaluate", "Score a model on labelled flows, and check its limits", evaluate);
  add_labelled_inputs(command, arguments.inputs);
  command.add_option("--model", arguments.model, "Instead of the shipped model")->type_name("FILE");
  add_choice(command, "--by", arguments.by, kPeriodKinds, "Also score each period by itself");
  command.add_option("--format", arguments.format, "By default table")
      ->check(CLI::IsMember({"table", "json"}));
  command.add_option("--report", arguments.report, "Also write a page with plots")
      ->type_name("FILE.html");
}

}  // namespace flowsieve
