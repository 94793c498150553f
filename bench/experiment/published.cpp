// The experiment of Nechay, Pointurier and Coates, on app flows: train on 1,000 flows of one hour,
// and watch each limited rate over the next 23 hours, and two weeks later.
// Usage: published_experiment JUNE.csv JULY.csv REPORT.html
#include <algorithm>
#include <map>
#include <random>

#include <fmt/core.h>

#include "bench/experiment/multi_class_svm.h"
#include "io/capture/inputs.h"
#include "io/system/output_file.h"
#include "models/dataset/flow_table.h"
#include "models/evaluation/evaluation.h"
#include "models/evaluation/html.h"
#include "models/evaluation/wording.h"
#include "models/training/stage_specs.h"
#include "models/training/trainer.h"

namespace flowsieve {
namespace {

using std::chrono::hours;

constexpr std::size_t kTrainingFlows = 1000;
constexpr hours kWatched{23};

// One large class, the two that are most often confused, and a video app to throttle.
constexpr std::array kClasses{"com.jingdong.app.mall", "flipboard.app",
                              "com.particlenews.newsbreak", "tv.danmaku.bili"};

struct Data {
  Dataset hour;     // 1,000 flows of the training hour
  Dataset history;  // all flows up to its end, since certifying takes more
  Dataset later;
  Time hour_end;
  std::vector<ClassId> classes;
};

// The training hour is the one that leaves 23 more in the first table.
Data load(const std::string& june, const std::string& july) {
  Dataset all;
  all.window.kind = WindowKind::kData;
  const auto read = [&](const std::string& path) {
    FlowTableReader reader(path, {.label = true, .start = true},
                           [&](const FlowRow& row) { add_flow(all, row); });
    Input{path}.read_text([&](std::string_view text) { reader.feed(text); });
    reader.finish();
  };
  read(june);
  const Time end = std::chrono::ceil<hours>(std::ranges::max(all.starts)) - kWatched;
  read(july);
  tabulate(all);

  Rows hour;
  Rows history;
  Rows later;
  for (Row row = 0; row < all.size(); ++row) {
    (all.starts[row] < end ? history : later).push_back(row);
    if (all.starts[row] < end && all.starts[row] >= end - hours{1}) hour.push_back(row);
  }
  std::ranges::shuffle(hour, std::mt19937_64(1));
  hour.resize(std::min(hour.size(), kTrainingFlows));
  Data data{subset(all, hour), subset(all, history), subset(all, later), end};
  for (const char* name : kClasses) data.classes.push_back(all.names.find(name).value());
  return data;
}

TrainOptions options_with(std::vector<LimitRequest> limits, Rule rule) {
  return {.classes = {kClasses.begin(), kClasses.end()},
          .looks = {WindowSpec{}.length},
          .limits = std::move(limits),
          .kernel = Kernel::kGaussian,
          .rule = rule};
}

struct Outcome {
  std::string method;
  Confusion next_day;
  Confusion weeks_later;
  std::map<int, Confusion> by_hour;  // of the next day
};

Outcome outcome_of(std::string method, const std::vector<ClassId>& calls, const Data& data) {
  Outcome outcome{std::move(method)};
  for (Row row = 0; row < data.later.size(); ++row) {
    const hours hour = std::chrono::floor<hours>(data.later.starts[row] - data.hour_end);
    (hour < kWatched ? outcome.next_day : outcome.weeks_later)
        .add(data.later.labels[row], calls[row]);
    if (hour < kWatched)
      outcome.by_hour[static_cast<int>(hour.count()) + 1].add(data.later.labels[row], calls[row]);
  }
  return outcome;
}

Outcome outcome_of(std::string method, const Model& model, const Data& data) {
  std::vector<ClassId> calls;
  for (const Verdict& verdict : evaluate_model(model, data.later).verdicts)
    calls.push_back(verdict.class_id);
  return outcome_of(std::move(method), calls, data);
}

TextTable table_of(std::span<const Outcome> outcomes, const Constraint& limit, const Data& data) {
  TextTable table{{"Method", "Next 23 h: accuracy", "rate", "recall", "hours over",
                   "Two weeks on: accuracy", "rate", "recall"}};
  for (const Outcome& outcome : outcomes) {
    auto& line = table.lines.emplace_back(TextTable::Line{outcome.method});
    const auto add = [&](const Confusion& confusion) {
      for (const Count count : {confusion.accuracy(data.classes), confusion.errors(limit),
                                confusion.recall(limit.called)}) {
        line.push_back(percent(count.rate()));
      }
    };
    add(outcome.next_day);
    line.push_back(with_commas(std::ranges::count_if(outcome.by_hour, [&](const auto& hour) {
      return hour.second.errors(limit).rate() > limit.at_most;
    })));
    add(outcome.weeks_later);
  }
  return table;
}

Chart hourly_chart(std::string title, std::span<const Outcome> outcomes, auto count_of) {
  Chart chart{.title = std::move(title),
              .x_ticks = {{1, "hour 1"}, {12, "12"}, {23, "23"}},
              .y_most = 0.01};
  for (const Outcome& outcome : outcomes) {
    auto& points = chart.series.emplace_back(Chart::Series{outcome.method}).points;
    for (const auto& [hour, confusion] : outcome.by_hour) {
      const Count count = count_of(confusion);
      if (count.trials > 0) points.push_back({static_cast<double>(hour), count.rate()});
      chart.y_most = std::max(chart.y_most, count.rate());
    }
  }
  return chart;
}

// Prints the results for one limit, and gives them as a section of the report.
std::string try_limit(const LimitRequest& request, std::vector<Outcome> outcomes,
                      const Data& data) {
  const TrainOptions ours = options_with({request}, Rule::kCertified);
  outcomes.push_back(outcome_of(
      "published rule", train_model(data.hour, options_with({request}, Rule::kPublished)), data));
  outcomes.push_back(outcome_of("certified, all flows", train_model(data.history, ours), data));

  const auto specs = stage_specs(data.history, ours);
  const Constraint limit = std::ranges::find(specs, false, [](const StageSpec& spec) {
                             return spec.constraints.empty();
                           })->constraints[0];
  const std::string name = name_of(limit_of(limit, data.later.names));
  const std::string title = fmt::format("{} ≤ {}", name, percent(limit.at_most));
  const TextTable table = table_of(outcomes, limit, data);
  fmt::print("\n{}\n{}", title, lay_out(table));
  try {
    train_model(data.hour, ours);
  } catch (const TooFewFlows& refusal) {
    fmt::print("On the hour alone: {}\n", refusal.what());
  }

  std::vector<Chart> charts{
      hourly_chart("Accuracy", outcomes,
                   [&](const Confusion& hour) { return hour.accuracy(data.classes); }),
      hourly_chart(name, outcomes, [&](const Confusion& hour) { return hour.errors(limit); })};
  charts.back().y_limit = limit.at_most;
  return html_section(title, "The rate is the limited one, and recall is that of its class.",
                      html_table(table) + html_charts(charts));
}

void run_experiment(const Data& data, const std::string& report_path) {
  OutputFile report(report_path);
  fmt::print("Training on {} flows of one hour, or on all {} up to its end.\n",
             with_commas(data.hour.size()), with_commas(data.history.size()));
  const Model unlimited = train_model(data.hour, options_with({}, Rule::kCertified));
  const MultiClassSvm svm(data.hour, data.classes, unlimited.axes);
  const std::vector baselines{outcome_of("multi-class SVM", svm.classify(data.later), data),
                              outcome_of("chain without limits", unlimited, data)};
  std::string html;
  for (const LimitRequest& request :
       {parse_limit(Rate::kFar, "flipboard.app=0.4%"),
        parse_limit(Rate::kFar, "com.particlenews.newsbreak:flipboard.app=1%"),
        parse_limit(Rate::kFdr, "tv.danmaku.bili=5%")}) {
    html += try_limit(request, baselines, data);
  }
  report.write(html_page("The published experiment, on app flows", html));
  report.commit();
  fmt::print("\nThe plots are in {}\n", report_path);
}

}  // namespace
}  // namespace flowsieve

int main(int argc, char** argv) try {
  if (argc != 4)
    throw std::runtime_error("usage: published_experiment JUNE.csv JULY.csv REPORT.html");
  flowsieve::run_experiment(flowsieve::load(argv[1], argv[2]), argv[3]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
