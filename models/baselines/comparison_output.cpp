// A comparison as text, JSON or HTML. The text and the page show the same tables.
#include <algorithm>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/baselines/comparison.h"
#include "models/evaluation/evaluation_output.h"
#include "models/evaluation/html.h"

namespace flowsieve {
namespace {

std::string outline(const Comparison& comparison) {
  return fmt::format("Trained on {} {} and tested on {}, {}. Times are CPU time.",
                     with_commas(comparison.training_rows), comparison.noun.many,
                     with_commas(comparison.test_rows), comparison.split);
}

std::vector<const MethodResult*> best_first(const Comparison& comparison) {
  std::vector<const MethodResult*> ranked;
  ranked.reserve(comparison.results.size());
  for (const MethodResult& result : comparison.results) ranked.push_back(&result);
  std::ranges::stable_sort(ranked, std::greater{}, &MethodResult::macro_f1);
  return ranked;
}

TextTable method_table(const Comparison& comparison) {
  TextTable table{{"Method", "Accuracy", "Macro-F1", "Mean recall", "Trained on", "Training",
                   "Prediction, a " + comparison.noun.one}};
  for (const MethodResult* result : best_first(comparison)) {
    const Evaluation& evaluation = result->evaluation;
    const bool sampled = result->training_rows < comparison.training_rows;
    table.lines.push_back(
        {result->name, fmt::format("{:.1f}%", 100 * result->accuracy()),
         fmt::format("{:.3f}", result->macro_f1()),
         fmt::format("{:.3f}", evaluation.overall.classes.mean_recall(evaluation.classes)),
         sampled ? "a sample of " + with_commas(result->training_rows) : "all",
         fmt::format("{:.2f} s", result->training_seconds),
         fmt::format("{:.2f} µs", 1e6 * result->prediction_seconds /
                                      static_cast<double>(comparison.test_rows))});
  }
  return table;
}

std::string remark_on(const MethodResult& result) {
  const Evaluation& evaluation = result.evaluation;
  if (evaluation.limits.empty()) return result.note;
  const auto is_exceeded = [&](const CheckedLimit& limit) {
    return limit.errors(evaluation.overall).rate() > limit.limit.at_most;
  };
  return fmt::format("{}; {} of {} limit(s) exceeded in the test", result.note,
                     std::ranges::count_if(evaluation.limits, is_exceeded),
                     evaluation.limits.size());
}

std::string score_bars(const Comparison& comparison) {
  std::string html = "<table>";
  for (const MethodResult* result : best_first(comparison)) {
    html += fmt::format(
        R"(<tr><td class="name">{0}</td><td style="width:32em"><div style="height:1em;)"
        R"(background:{1};width:{2:.1f}%"></div></td><td>{3:.3f}</td></tr>)",
        escape_html(result->name), result->name.starts_with("chain") ? "#d9770b" : "#1f63b4",
        100 * result->macro_f1(), result->macro_f1());
  }
  return html + "</table>";
}

}  // namespace

// The summary comes last, where it stays on the screen.
std::string comparison_text(const Comparison& comparison) {
  std::string text;
  std::string remarks;
  for (const MethodResult& result : comparison.results) {
    text += fmt::format("{}\n{}\n", result.name, lay_out(class_table(result.evaluation)));
    if (!result.note.empty()) remarks += wrap(result.name + ": " + remark_on(result) + '.', 2);
  }
  return text + wrap(outline(comparison)) + '\n' + lay_out(method_table(comparison)) +
         (remarks.empty() ? "" : '\n' + remarks);
}

std::string comparison_html(const Comparison& comparison) {
  std::string html =
      html_section("Methods", outline(comparison), html_table(method_table(comparison))) +
      html_section("Macro-F1", "The mean of the classes' F1, in which a rare class counts in full.",
                   score_bars(comparison));
  for (const MethodResult* result : best_first(comparison)) {
    const Evaluation& evaluation = result->evaluation;
    html += html_section(result->name, remark_on(*result), html_table(class_table(evaluation)));
    if (!evaluation.limits.empty()) html += "<p></p>" + html_table(limit_table(evaluation));
  }
  return html_page("flowsieve comparison", html);
}

std::string comparison_json(const Comparison& comparison) {
  using Json = nlohmann::ordered_json;
  Json document{{"training_rows", comparison.training_rows},
                {"test_rows", comparison.test_rows},
                {"split", comparison.split},
                {"methods", Json::array()}};
  for (const MethodResult& result : comparison.results) {
    Json method{{"name", result.name},
                {"training_rows", result.training_rows},
                {"sampled", result.training_rows < comparison.training_rows},
                {"training_seconds", result.training_seconds},
                {"prediction_seconds", result.prediction_seconds},
                {"note", result.note}};
    method.update(Json::parse(evaluation_json(result.evaluation)));
    method.erase("model");
    document["methods"].push_back(std::move(method));
  }
  return document.dump(1) + '\n';
}

}  // namespace flowsieve
