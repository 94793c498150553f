#include "cli/commands/evaluate.h"

#include <algorithm>

#include <fmt/format.h>

#include "cli/commands/show.h"
#include "cli/reports/progress.h"
#include "io/capture/overwrite_check.h"
#include "io/system/errors.h"
#include "io/system/output_file.h"
#include "models/evaluation/report.h"
#include "models/evaluation/summary.h"
#include "models/evaluation/wording.h"
#include "models/tabular/table.h"

namespace flowsieve {
namespace {

// The report has plots over time even without --by.
std::optional<PeriodKind> period_to_plot(const Dataset& dataset) {
  if (!dataset.covers(dataset.starts)) return std::nullopt;
  const auto [first, last] = std::ranges::minmax(dataset.starts);
  return last - first > std::chrono::weeks{1} ? PeriodKind::kDay : PeriodKind::kHour;
}

void warn_of_foreign_labels(const Evaluation& evaluation) {
  const auto has_flows = [&](ClassId label) {
    return evaluation.overall.classes.recall(label).trials > 0;
  };
  if (std::ranges::none_of(evaluation.classes, has_flows)) {
    warn("no flow is labelled with a class of this model; check --model and --label");
  }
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

}  // namespace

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
  Dataset dataset = load_dataset(arguments.inputs, std::move(found),
                                 model.table ? table_dataset({}) : flow_dataset(), needs, {});
  if (model.table) dataset = answered(dataset, *model.table);

  Evaluation evaluation = evaluate_model(
      model, dataset, report && !arguments.by ? period_to_plot(dataset) : arguments.by);
  warn_of_foreign_labels(evaluation);
  if (report) {
    report->write(evaluation_report(evaluation, model, dataset));
    report->commit();
  }
  if (!arguments.by) evaluation.periods.clear();
  OutputFile out("");
  out.write(arguments.format == "json" ? evaluation_json(evaluation) : evaluation_text(evaluation));
  out.commit();
  throw_broken_limits(evaluation);
}

}  // namespace flowsieve
