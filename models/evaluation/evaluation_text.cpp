#include <algorithm>

#include <fmt/core.h>

#include "models/evaluation/evaluation_output.h"
#include "models/evaluation/wording.h"

namespace flowsieve {
namespace {

std::string with_interval(double value, Interval interval) {
  return fmt::format("{} ({:.3g}–{:.3g})", percent(value), 100 * interval.low, 100 * interval.high);
}

std::string with_interval(Count count) {
  return count.trials == 0 ? "-" : with_interval(count.rate(), interval_of(count));
}

std::size_t count_limits(const Evaluation& evaluation, const Tally& tally, Standing standing) {
  return std::ranges::count(evaluation.limits, standing,
                            [&](const CheckedLimit& limit) { return limit.standing(tally); });
}

// The whole matrix of many classes would not fit a terminal.
TextTable worst_confusions(const Evaluation& evaluation) {
  constexpr std::size_t kShown = 15;
  const Confusion& confusion = evaluation.overall.classes;
  std::vector<std::tuple<std::uint64_t, ClassId, ClassId>> cells;
  for (const ClassId truly : evaluation.labels) {
    for (const ClassId called : evaluation.classes) {
      const std::uint64_t flows = confusion.count(truly, called);
      if (truly != called && flows > 0) cells.emplace_back(flows, truly, called);
    }
  }
  std::ranges::sort(cells, std::greater{});
  cells.resize(std::min(cells.size(), kShown));
  TextTable table{{"True class", "Called", evaluation.noun.heading, "Pairwise FAR", "Pairwise FDR"},
                  2};
  for (const auto& [flows, truly, called] : cells) {
    table.lines.push_back({evaluation.names.name(truly), evaluation.names.name(called),
                           with_commas(flows),
                           percent(confusion.errors({Rate::kFar, called, truly}).rate()),
                           percent(confusion.errors({Rate::kFdr, called, truly}).rate())});
  }
  return table;
}

TextTable period_table(const Evaluation& evaluation) {
  const bool limited = !evaluation.limits.empty();
  TextTable table{{"Period", evaluation.noun.heading, "Accuracy", "Macro-F1", "Mean recall"}};
  if (limited)
    table.header.insert(table.header.end(), {"Limits over", "Broken", "Highest against its limit"});
  for (const Period& period : evaluation.periods) {
    const Confusion& confusion = period.tally.classes;
    auto& line = table.lines.emplace_back(
        TextTable::Line{evaluation.name_of(period), with_commas(confusion.flows()),
                        percent(confusion.accuracy(evaluation.classes).rate()),
                        fmt::format("{:.3f}", confusion.macro_f1(evaluation.classes)),
                        fmt::format("{:.3f}", confusion.mean_recall(evaluation.classes))});
    if (!limited) continue;
    const CheckedLimit& worst =
        *std::ranges::max_element(evaluation.limits, {}, [&](const CheckedLimit& limit) {
          return limit.errors(period.tally).rate() / limit.limit.at_most;
        });
    line.insert(line.end(),
                {with_commas(count_limits(evaluation, period.tally, Standing::kOver)),
                 with_commas(count_limits(evaluation, period.tally, Standing::kBroken)),
                 name_of(worst.limit) + " " + percent(worst.errors(period.tally).rate())});
  }
  return table;
}

TextTable confusion_table(const Evaluation& evaluation) {
  const std::vector<ClassId> calls = evaluation.calls();
  TextTable table{{"True \\ called"}};
  for (const ClassId called : calls) table.header.push_back(evaluation.names.name(called));
  for (const ClassId truly : evaluation.labels) {
    auto& line = table.lines.emplace_back(TextTable::Line{evaluation.names.name(truly)});
    for (const ClassId called : calls)
      line.push_back(with_commas(evaluation.overall.classes.count(truly, called)));
  }
  return table;
}

}  // namespace

std::vector<std::string> findings(const Evaluation& evaluation) {
  const Confusion& confusion = evaluation.overall.classes;
  std::vector<std::string> sentences{fmt::format(
      "Model {} on {} {}: accuracy {}, macro-F1 {:.3f}, mean recall {:.3f}.", evaluation.model_id,
      with_commas(confusion.flows()), evaluation.noun.many,
      percent(confusion.accuracy(evaluation.classes).rate()),
      confusion.macro_f1(evaluation.classes), confusion.mean_recall(evaluation.classes))};
  if (!evaluation.limits.empty()) {
    std::string& text = sentences.emplace_back(fmt::format(
        "Limits kept: {} of {}", count_limits(evaluation, evaluation.overall, Standing::kKept),
        evaluation.limits.size()));
    for (const Standing standing : {Standing::kOver, Standing::kBroken, Standing::kUntested}) {
      const std::size_t count = count_limits(evaluation, evaluation.overall, standing);
      if (count > 0) text += fmt::format("; {}: {}", name_of(standing), count);
    }
    text += '.';
  }
  if (evaluation.overall.sizes.flows() > 0) {
    sentences.push_back(
        fmt::format("The large-flow stage finds {} of large flows, which carry {} of all bytes.",
                    percent(evaluation.overall.sizes.recall(kLarge).rate()),
                    percent(evaluation.large_bytes.rate())));
  }
  return sentences;
}

TextTable class_table(const Evaluation& evaluation) {
  const Confusion& confusion = evaluation.overall.classes;
  TextTable table{{"Class", evaluation.noun.heading, "Precision", "Recall", "F1", "FAR", "FDR"}};
  for (const ClassId label : evaluation.classes) {
    const Count recall = confusion.recall(label);
    table.lines.push_back({evaluation.names.name(label), with_commas(recall.trials),
                           with_interval(confusion.precision(label)), with_interval(recall),
                           recall.trials == 0
                               ? "-"
                               : with_interval(confusion.f1(label), f1_interval(confusion, label)),
                           with_interval(confusion.errors({Rate::kFar, label})),
                           with_interval(confusion.errors({Rate::kFdr, label}))});
  }
  return table;
}

TextTable byte_table(const Evaluation& evaluation) {
  const Confusion& bytes = evaluation.overall.bytes;
  TextTable table{{"Class", "Bytes", "Byte precision", "Byte recall"}};
  if (bytes.flows() == 0) return table;
  const auto share = [](Count count) { return count.trials == 0 ? "-" : percent(count.rate()); };
  for (const ClassId label : evaluation.classes) {
    table.lines.push_back({evaluation.names.name(label), with_commas(bytes.recall(label).trials),
                           share(bytes.precision(label)), share(bytes.recall(label))});
  }
  return table;
}

TextTable limit_table(const Evaluation& evaluation) {
  TextTable table{
      {"Rate", "Limit", "Errors", evaluation.noun.heading, "Measured", "Recall", "Standing"}};
  for (const CheckedLimit& limit : evaluation.limits) {
    const Count errors = limit.errors(evaluation.overall);
    const Count recall = limit.recall(evaluation.overall);
    table.lines.push_back({name_of(limit.limit), percent(limit.limit.at_most),
                           with_commas(errors.events), with_commas(errors.trials),
                           with_interval(errors), recall.trials == 0 ? "-" : percent(recall.rate()),
                           std::string(name_of(limit.standing(evaluation.overall)))});
  }
  return table;
}

std::string evaluation_text(const Evaluation& evaluation) {
  constexpr std::size_t kMostClassesInMatrix = 10;
  std::string text;
  for (const std::string& sentence : findings(evaluation)) text += wrap(sentence);
  const auto add = [&](std::string_view title, const TextTable& table) {
    if (!table.lines.empty()) text += fmt::format("\n{}\n{}", title, lay_out(table));
  };
  add("Classes, with 95% intervals", class_table(evaluation));
  add("Classes by bytes", byte_table(evaluation));
  if (evaluation.classes.size() <= kMostClassesInMatrix) {
    add("Confusion matrix", confusion_table(evaluation));
  } else {
    add("Most frequent confusions (--format json and --report have the whole matrix)",
        worst_confusions(evaluation));
  }
  add("Periods", period_table(evaluation));
  add("Limits (broken: even the interval's low end is over the limit)", limit_table(evaluation));
  return text;
}

}  // namespace flowsieve
