#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "models/evaluation/evaluation_output.h"
#include "models/evaluation/html.h"
#include "models/evaluation/wording.h"

namespace flowsieve {
namespace {

constexpr std::uint64_t kLeastPlotted = 10;

// The rate is on a log scale, from a hundredth of the limit to ten times it.
Chart recall_chart(const CheckedLimit& limit, const Tally& tally, std::span<const Trial> trials) {
  const double at_most = limit.limit.at_most;
  const double least = at_most / 100;
  const double most = std::min(at_most * 10, 1.0);
  const auto place = [&](Count errors, Count recall) {
    return Chart::Point{std::log(std::max(errors.rate(), least)), recall.rate()};
  };
  Chart chart{.title = name_of(limit.limit),
              .caption = fmt::format("{}: {} at a recall of {}", name_of(limit.standing(tally)),
                                     percent(limit.errors(tally).rate()),
                                     percent(limit.recall(tally).rate())),
              .series = {{}},
              .x_limit = std::log(at_most),
              .marker = place(limit.errors(tally), limit.recall(tally)),
              .alarming = limit.errors(tally).rate() > at_most};
  for (const double rate : {least, at_most / 10, at_most, most})
    chart.x_ticks.push_back({std::log(rate), percent(rate)});

  if (trials.empty()) chart.caption = "The stage is disabled";

  const Curve errors = error_curve(limit.constraint, trials);
  const Curve recall = recall_curve(limit.constraint.called, trials);
  for (Level level = 1; level < kNever; ++level) {
    const bool moved = errors[level].events != errors[level - 1].events ||
                       recall[level].events != recall[level - 1].events;
    if (moved && errors[level].rate() <= most)
      chart.series[0].points.push_back(place(errors[level], recall[level]));
  }
  return chart;
}

double hours_of(Time time) {
  return std::chrono::duration<double, std::chrono::hours::period>(time.time_since_epoch()).count();
}

Chart over_time(const Evaluation& evaluation, std::string title) {
  Chart chart{.title = std::move(title)};
  chart.x_ticks.push_back(
      {hours_of(evaluation.periods.front().start), evaluation.name_of(evaluation.periods.front())});
  if (evaluation.periods.size() > 1) {
    chart.x_ticks.push_back(
        {hours_of(evaluation.periods.back().start), evaluation.name_of(evaluation.periods.back())});
  }
  return chart;
}

// Gives the highest rate. Periods with a handful of flows are left out, unless all are like that:
// their rates leap to 0 or 100% and would drown the rest.
double add_series(Chart& chart, const Evaluation& evaluation, const std::string& name,
                  auto count_in) {
  const bool any_solid = std::ranges::any_of(evaluation.periods, [&](const Period& period) {
    return count_in(period.tally).trials >= kLeastPlotted;
  });
  double highest = 0;
  auto& points = chart.series.emplace_back(Chart::Series{name}).points;
  for (const Period& period : evaluation.periods) {
    const Count count = count_in(period.tally);
    if (count.trials < (any_solid ? kLeastPlotted : 1)) continue;
    points.push_back({hours_of(period.start), count.rate()});
    highest = std::max(highest, count.rate());
  }
  return highest;
}

std::vector<Chart> limit_timelines(const Evaluation& evaluation) {
  std::vector<Chart> charts;
  for (const CheckedLimit& limit : evaluation.limits) {
    Chart& chart = charts.emplace_back(over_time(evaluation, name_of(limit.limit)));
    const double highest =
        add_series(chart, evaluation, "", [&](const Tally& tally) { return limit.errors(tally); });
    const double at_most = limit.limit.at_most;
    chart.y_limit = at_most;
    chart.y_most = std::min(at_most * std::max(std::ceil(highest / at_most), 2.0), 1.0);
    chart.alarming = limit.errors(evaluation.overall).rate() > at_most;
  }
  return charts;
}

std::vector<Chart> class_timelines(const Evaluation& evaluation) {
  std::vector<Chart> charts{over_time(evaluation, "All " + evaluation.noun.many)};
  charts.front().caption = "accuracy";
  add_series(charts.front(), evaluation, "",
             [&](const Tally& tally) { return tally.classes.accuracy(evaluation.classes); });
  for (const ClassId label : evaluation.classes) {
    Chart& chart = charts.emplace_back(over_time(evaluation, evaluation.names.name(label)));
    add_series(chart, evaluation, "recall",
               [&](const Tally& tally) { return tally.classes.recall(label); });
    add_series(chart, evaluation, "precision",
               [&](const Tally& tally) { return tally.classes.precision(label); });
  }
  return charts;
}

std::string matrix_cell(const Confusion& confusion, ClassId truly, ClassId called) {
  const Count count{confusion.count(truly, called), confusion.recall(truly).trials};
  if (count.events == 0) return "<td></td>";
  std::string_view colour = truly == called ? "31,99,180" : "217,60,30";
  if (called == ClassId::kUnknown) colour = "110,120,130";
  return fmt::format(R"html(<td style="background:rgba({},{:.2f})">{}</td>)html", colour,
                     0.6 * std::sqrt(count.rate()), with_commas(count.events));
}

std::string shaded_matrix(const Evaluation& evaluation) {
  const auto name = [&](ClassId label) { return escape_html(evaluation.names.name(label)); };
  const std::vector<ClassId> calls = evaluation.calls();
  std::string html = R"(<div class="scroll"><table class="matrix"><thead><tr><th></th>)";
  for (const ClassId called : calls) html += fmt::format("<th><span>{}</span></th>", name(called));
  html += "</tr></thead>\n";
  for (const ClassId truly : evaluation.labels) {
    html += fmt::format(R"(<tr><th class="name">{}</th>)", name(truly));
    for (const ClassId called : calls)
      html += matrix_cell(evaluation.overall.classes, truly, called);
    html += "</tr>\n";
  }
  return html + "</table></div>";
}

std::string limit_sections(const Evaluation& evaluation, const Model& model,
                           const Dataset& dataset) {
  std::vector<Chart> charts;
  charts.reserve(evaluation.limits.size());
  for (const CheckedLimit& limit : evaluation.limits) {
    charts.push_back(
        recall_chart(limit, evaluation.overall, trials_for(limit, evaluation, model, dataset)));
  }
  return html_section(
             "Limits",
             "A limit is broken when even the low end of the rate's 95% interval is over it, and "
             "over when the excess may be chance.",
             html_table(limit_table(evaluation))) +
         html_section(
             "Recall against each limit",
             "Recall (up) against the limited rate (across, on a log scale) as the stage's "
             "threshold moves. The dot is the model's threshold, and the dashed line is the limit.",
             html_charts(charts));
}

}  // namespace

std::string evaluation_html(const Evaluation& evaluation, const Model& model,
                            const Dataset& dataset) {
  std::string html;
  for (const std::string& sentence : findings(evaluation))
    html += fmt::format("<p>{}</p>\n", escape_html(sentence));
  if (!evaluation.limits.empty()) html += limit_sections(evaluation, model, dataset);
  const std::string by =
      evaluation.by ? fmt::format(" by {}", kPeriodKinds[index_of(*evaluation.by)].name) : "";
  if (evaluation.by && !evaluation.limits.empty()) {
    html += html_section("Limited rates" + by,
                         "A limit binds the rate over all traffic. Errors come in bursts, so a "
                         "short period may exceed it.",
                         html_charts(limit_timelines(evaluation)));
  }
  html += html_section("Classes", "With 95% intervals.", html_table(class_table(evaluation)));
  if (const TextTable bytes = byte_table(evaluation); !bytes.lines.empty()) {
    html += html_section("Classes by bytes", "Each flow weighs as much as its bytes.",
                         html_table(bytes));
  }
  if (evaluation.by) {
    html += html_section(
        "Accuracy, recall and precision" + by,
        fmt::format(
            "Times are in UTC. These plots skip a period whose rate rests on fewer than {} cases.",
            kLeastPlotted),
        html_charts(class_timelines(evaluation)));
  }
  html += html_section("Confusion matrix",
                       evaluation.noun.heading +
                           " by true class (down) and by the class called (across), shaded by "
                           "their share of the row.",
                       shaded_matrix(evaluation));
  return html_page("flowsieve evaluation", html);
}

}  // namespace flowsieve
