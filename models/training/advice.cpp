#include "models/training/advice.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <unordered_map>

#include <fmt/format.h>

#include "models/evaluation/wording.h"

namespace flowsieve {
namespace {

std::string limit_in_words(const Limit& limit) {
  return fmt::format("{} ≤ {}", name_of(limit), percent(limit.at_most));
}

std::string denominator_in_words(const Limit& limit) {
  if (limit.rate == Rate::kFdr) return limit.called;
  return limit.truly.value_or("classes other than " + limit.called);
}

// `rows` are all that could be evidence, and the view that was made of them is worth too few flows.
std::string more_flows(const Dataset& dataset, const Rows& rows, const std::string& of,
                       double worth, double needed, std::string_view input) {
  constexpr double kUsualWorth = 0.4;  // of a flow of the input, where there is none to go by
  const std::size_t different = distinct(dataset, rows).size();
  const double more =
      (needed - worth) * (worth > 0 ? static_cast<double>(different) / worth : 1 / kUsualWorth);
  const std::string copies =
      fmt::format(", and {} copies of them; rows that differ in their start are no copies",
                  with_commas(rows.size() - different));
  return fmt::format("needs at least {} more flows of {} ({} has {}{})",
                     with_commas(static_cast<std::uint64_t>(std::ceil(more))), of, input,
                     with_commas(different), different < rows.size() ? copies : "");
}

// Whether flows that name no client look like those of many hosts that only ever repeat themselves.
// All would then be in training, and nothing would show how the next host fares.
bool are_repeats_of_unnamed_hosts(const Dataset& dataset, Rows rows) {
  constexpr double kFewUnnamed = 0.1;
  constexpr double kFewNewExchanges = 0.02;
  constexpr double kFewBytes = 32;  // exchanges that differ by less are one program's
  rows = distinct(dataset, std::move(rows));
  const std::size_t named =
      std::erase_if(rows, [&](Row row) { return dataset.origins[row].client.has_value(); });
  if (!dataset.of_flows() || Count{rows.size(), rows.size() + named}.rate() < kFewUnnamed)
    return false;
  std::unordered_map<std::uint64_t, std::size_t> repeats;
  for (const Row row : rows) ++repeats[dataset.origins[row].exchange];
  const std::size_t once =
      std::ranges::count_if(repeats, [](const auto& entry) { return entry.second == 1; });
  if (Count{once, rows.size()}.rate() >= kFewNewExchanges) return false;
  std::set<std::array<long, kMaxWindowLength>> kinds;
  return std::ranges::any_of(rows, [&](Row row) {
    std::array<long, kMaxWindowLength> sizes{};
    std::ranges::transform(dataset.windows[row].sizes, sizes.begin(),
                           [](int size) { return std::lround(size / kFewBytes); });
    kinds.insert(sizes);
    return kinds.size() >= kEnoughClients;
  });
}

// A limit on one label needs no full windows if that label never fills its own.
bool is_exempt(ViewName view, const Constraint& constraint, bool none_open) {
  const bool on_one_label = constraint.rate == Rate::kFdr || constraint.truly;
  return (view.full_windows && none_open && on_one_label) || !applies(view, constraint) ||
         view.kind == ViewKind::kCuts;
}

// Of the labels that the limit forbids, the one on which the stage fires most.
ClassId closest_look_alike(const Constraint& constraint, std::span<const Trial> trials,
                           Level level) {
  std::map<ClassId, double> errors;
  for (const Trial& trial : trials) {
    if (trial.level <= level && constraint.forbids(trial.label))
      errors[trial.label] += trial.weight;
  }
  return std::ranges::max_element(errors, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

}  // namespace

std::optional<std::string> missing_evidence(const Dataset& dataset, const Split& split,
                                            const Task& task, const Constraint& constraint,
                                            std::span<const View> views, double risk,
                                            const TrainOptions& options) {
  const auto needed = static_cast<double>(trials_needed(constraint.at_most, risk));
  const Limit limit = limit_of(constraint, task.names);
  const bool given = split.kind == SplitKind::kGiven;
  const Rows behind =
      rows_behind(constraint, task.labels, given ? split.held_out : all_rows(dataset));
  Rows open = behind;
  std::erase_if(open, [&](Row row) { return !options.fills_window(dataset, row); });

  for (const View& view : views) {
    const bool full = view.name.full_windows;
    if (is_exempt(view.name, constraint, open.empty())) continue;
    const double worth = size_of_evidence(constraint, view.labelled(task.labels)).independent;
    if (worth >= needed) continue;
    const std::string of = denominator_in_words(limit) + (full ? " that fill their window" : "");
    const std::string shortfall = fmt::format("are worth {:.0f} flows of {}, and it takes {:.0f}",
                                              std::floor(worth), of, needed);
    std::string advice;
    if (view.name.kind == ViewKind::kNewClients) {
      advice =
          "needs more hosts, or more varied traffic from them: the clients that were kept out of "
          "fitting " +
          shortfall;
    } else if (view.name.kind == ViewKind::kEvenClients) {
      advice =
          "needs more flows from other hosts than the busiest, or the flows of one host alone: "
          "with none outweighing the rest, they " +
          shortfall;
    } else {
      advice = more_flows(dataset, full ? open : behind, of, worth, needed,
                          given ? "--certify-on" : "the input");
    }
    if (full)
      advice +=
          "; or shorten the window with --packets, or give --no-full-windows if no policy will act "
          "on the model";
    return limit_in_words(limit) + ' ' + advice;
  }
  const Rows others = rows_behind({.called = constraint.called}, task.labels, all_rows(dataset));
  if (given || !are_repeats_of_unnamed_hosts(dataset, others)) return std::nullopt;
  return fmt::format(
      "{} needs a column src_ip that names each flow's host: the flows of classes other than {} "
      "only repeat the same exchanges",
      limit_in_words(limit), limit.called);
}

std::string why_disabled(const Task& task, const StageSpec& spec, std::span<const ViewTrials> views,
                         Level loosest, CertifyOptions options) {
  // The limits are looked at where the stage would begin to be of use.
  constexpr double kUsefulRecall = 0.25;
  const Curve recall = recall_curve(spec.label, views.front().trials);
  const std::string& name = task.names.name(spec.label);
  if (recall[loosest].events == 0)
    return fmt::format("It finds none of its own later flows. Record more of {}, on more days.",
                       name);
  Level level = 0;
  while (recall[level].rate() < kUsefulRecall * recall[loosest].rate()) ++level;

  double worst = -1;
  std::string advice;
  for (const Constraint& constraint : spec.constraints) {
    const Limit limit = limit_of(constraint, task.names);
    for (const ViewTrials& view : views) {
      const EvidenceCurve curve(constraint, view);
      const double load = curve.load(level, options);
      if (load <= worst) continue;
      worst = load;
      const Evidence evidence = curve.at(level, options);
      advice = fmt::format("{} cannot be shown over {}. ", limit_in_words(limit),
                           view_in_words(view.name));
      if (evidence.seen > constraint.at_most / 2) {
        advice += fmt::format(
            "The rate there is {}, mostly from flows of {}. Loosen the limit, or try a longer "
            "window.",
            percent(evidence.seen),
            task.names.name(closest_look_alike(constraint, view.trials, level)));
      } else if (view.name.of_clients()) {
        advice += "Record more hosts, or loosen the limit.";
      } else if (evidence.burst_factor > 2) {
        advice += "Its closest calls come in bursts. Record more days, or loosen the limit.";
      } else {
        advice += fmt::format("Record more flows of {}, or loosen the limit.",
                              denominator_in_words(limit));
      }
    }
  }
  return advice;
}

}  // namespace flowsieve
