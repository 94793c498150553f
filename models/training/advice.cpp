#include "models/training/advice.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_set>

#include <fmt/format.h>

#include "core/features/features.h"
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

// The rows of the whole input that could be evidence for a limit in views of one kind.
struct Supply {
  std::uint64_t flows = 0;
  std::unordered_set<std::uint64_t> identities;
  std::unordered_set<std::uint64_t> exchanges;
};

Supply supply_for(const Dataset& dataset, const Task& task, const Constraint& constraint,
                  ViewKind kind) {
  Supply supply;
  for (Row row = 0; row < dataset.size(); ++row) {
    if (!constraint.rests_on(task.labels[row])) continue;
    if (kind == ViewKind::kOpen && !dataset.filled_window[row]) continue;
    ++supply.flows;
    supply.identities.insert(dataset.origins[row].identity);
    supply.exchanges.insert(dataset.origins[row].exchange);
  }
  return supply;
}

std::string more_flows(const Supply& supply, const std::string& of, double worth, double needed) {
  constexpr double kUsualWorth = 0.3;  // of a flow of the input, where there is none to go by
  const auto distinct = static_cast<double>(supply.identities.size());
  const double more = (needed - worth) * (worth > 0 ? distinct / worth : 1 / kUsualWorth);
  const std::uint64_t copies = supply.flows - supply.identities.size();
  return fmt::format(
      "needs at least {} more flows of {} (the input has {}{})",
      with_commas(static_cast<std::uint64_t>(std::ceil(more))), of,
      with_commas(supply.identities.size()),
      copies == 0 ? "" : fmt::format(", and {} copies of them", with_commas(copies)));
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

std::optional<std::string> missing_evidence(const Dataset& dataset, const Task& task,
                                            const Constraint& constraint,
                                            std::span<const View> views, double risk) {
  const auto needed = static_cast<double>(trials_needed(constraint.at_most, risk));
  const Limit limit = limit_of(constraint, task.names);
  const std::string of = denominator_in_words(limit);
  std::map<ViewKind, double> worth;
  for (const View& view : views)
    worth[view.kind] = size_of_evidence(constraint, view.labelled(task.labels)).independent;
  const auto lacks = [&](ViewKind kind) { return worth.contains(kind) && worth[kind] < needed; };
  const auto say = [&](const std::string& advice) { return limit_in_words(limit) + ' ' + advice; };

  const Supply supply = supply_for(dataset, task, constraint, ViewKind::kAll);
  if (lacks(ViewKind::kLater) || lacks(ViewKind::kThroughout)) {
    const double least =
        std::min(worth[ViewKind::kLater],
                 lacks(ViewKind::kThroughout) ? worth[ViewKind::kThroughout] : needed);
    return say(more_flows(supply, of, least, needed));
  }
  if (const Supply open = supply_for(dataset, task, constraint, ViewKind::kOpen);
      lacks(ViewKind::kOpen) && open.flows > 0) {
    return say(more_flows(open, of + " that fill their window", worth[ViewKind::kOpen], needed) +
               "; or shorten the window with --packets, or give --no-full-windows if no policy "
               "will act on the model");
  }
  if (lacks(ViewKind::kNewClients)) {
    return say(
        fmt::format("needs more hosts, or more varied traffic from them: the clients that were "
                    "kept out of fitting "
                    "are worth {:.0f} flows of {}, and it takes {:.0f}",
                    std::floor(worth[ViewKind::kNewClients]), of, needed));
  }
  if (lacks(ViewKind::kEvenClients)) {
    return say(
        fmt::format("needs more flows from other hosts than the busiest: with none outweighing the "
                    "rest, they are worth "
                    "{:.0f} flows of {}, and it takes {:.0f}. A model for just the busiest can be "
                    "trained on its flows alone",
                    std::floor(worth[ViewKind::kEvenClients]), of, needed));
  }
  // Where hosts cannot be told apart, each exchange may be that of one host which repeats itself.
  const std::size_t exchanges = supply.exchanges.size();
  if (exchanges >= kEnoughClients && static_cast<double>(exchanges) < needed &&
      dataset.columns == feature_names() && count_clients(dataset) == 0) {
    return say(
        fmt::format("needs more hosts, or a column src_ip that names them: the flows of {} repeat "
                    "{} different exchanges, and it takes {:.0f}",
                    of, with_commas(exchanges), needed));
  }
  return std::nullopt;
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
      if (curve.load(level, options) <= worst) continue;
      worst = curve.load(level, options);
      const Evidence evidence = curve.at(level, options);
      advice = fmt::format("{} cannot be shown over {}. ", limit_in_words(limit),
                           kViewKinds[index_of(view.kind)].meaning);
      if (evidence.seen > constraint.at_most / 2) {
        advice += fmt::format(
            "The rate there is {}, mostly from flows of {}. Loosen the limit, or try a longer "
            "window.",
            percent(evidence.seen),
            task.names.name(closest_look_alike(constraint, view.trials, level)));
      } else if (view.kind == ViewKind::kNewClients || view.kind == ViewKind::kEvenClients) {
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
