#include "models/training/class_stages.h"

#include <algorithm>
#include <cmath>

#include "models/training/tuning.h"

namespace flowsieve {
namespace {

// How much stricter than a look those before it may be, in eighths of a score. The first is
// preferred.
constexpr std::array kEighthsStricter{2, 1, 3, 0, 4, 6, 8, -2, -4, -8};
constexpr double kLeastGainToDiffer = 0.005;

// A name that comes a look later is worth this much less.
constexpr double kCostOfWaiting = 0.03;

// In recall. Few flows reach a later look, so its vectors count a tenth of the first look's.
double cost_of_vectors(const Stage& stage, const TrainOptions& options) {
  const std::size_t vectors = stage.gaussian ? stage.gaussian->coefficients.size() : 0;
  return 0.001 * static_cast<double>(vectors) / options.vectors_per_point;
}

}  // namespace

void ClassStages::for_each_look(Which which, Row row, auto visit) const {
  for (std::size_t look = 0; look < fits_.size(); ++look) {
    const Fit& fit = fits_[look].fits->*which;
    std::uint8_t turn = fits_[look].turn;
    for (const Profile profile : fits_[look].profiles->of_row[row]) {
      if (profile != kNoProfile && fit.levels[profile] <= fit.loosest)
        visit(turn, std::min<Level>(fit.levels[profile] + handicaps_[look], kNever));
      ++turn;
    }
  }
}

ClassStages::ClassStages(const TrainingContext& context, const Task& task, const StageSpec& spec,
                         ClassFits fits)
    : labels_(task.labels), fits_(std::move(fits)), handicaps_(fits_.size()) {
  const View tuning = plain_view(context.split.tuning);
  const Turns never_taken(tuning.rows.size(), kNoTurn);
  const auto cost_at = [&](const std::vector<Trial>& all, double tightening) {
    const TunedThreshold best = best_threshold(spec, all, loosest(&StageFits::chosen), tightening);
    const Turns turns = firing_turns(&StageFits::chosen, tuning.rows, best.level);
    Count late;
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (all[at].label == spec.label)
        late = {late.events + (turns[at] != fits_.front().turn), late.trials + 1};
    }
    return best.objective + kCostOfWaiting * late.rate();
  };
  const auto cost = [&] {
    const std::vector<Trial> all = trials(&StageFits::chosen, tuning, never_taken);
    return (cost_at(all, context.tightening()) + cost_at(all, 2 * context.tightening())) / 2;
  };

  // Each look joins those before it, if that gains anything.
  std::fill(handicaps_.begin() + 1, handicaps_.end(), kNever);
  for (std::size_t look = 1; look < fits_.size(); ++look) {
    const std::vector<Level> before = handicaps_;
    std::vector<Level> best = before;
    double least = cost() - cost_of_vectors(fits_[look].fits->final.stage, context.options);
    for (const int eighths : kEighthsStricter) {
      const auto step = static_cast<Level>(std::abs(eighths) * kLevelsPerUnit / 8);
      handicaps_ = before;
      handicaps_[look] = eighths < 0 ? step : 0;
      for (Level& earlier : std::span(handicaps_).first(eighths > 0 ? look : 0))
        earlier = std::min<Level>(earlier + step, kNever);
      const double candidate = cost();
      if (candidate > least - kLeastGainToDiffer) continue;
      least = candidate;
      best = handicaps_;
    }
    handicaps_ = best;
  }
}

std::vector<Trial> ClassStages::trials(Which which, const View& view, const Turns& taken) const {
  std::vector<Trial> all = view.labelled(labels_);
  for (std::size_t at = 0; at < all.size(); ++at) {
    all[at].level = kNever;
    for_each_look(which, view.rows[at], [&](std::uint8_t turn, Level level) {
      if (turn < taken[at]) all[at].level = std::min(all[at].level, level);
    });
  }
  return all;
}

Turns ClassStages::firing_turns(Which which, const Rows& rows, Level level) const {
  Turns turns(rows.size(), kNoTurn);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    for_each_look(which, rows[at], [&](std::uint8_t turn, Level first) {
      if (first <= level) turns[at] = std::min(turns[at], turn);
    });
  }
  return turns;
}

Level ClassStages::loosest(Which which) const {
  Level loosest = 0;
  for (std::size_t look = 0; look < fits_.size(); ++look) {
    if (handicaps_[look] == kNever) continue;
    loosest = std::max<Level>(loosest, (fits_[look].fits->*which).loosest + handicaps_[look]);
  }
  return std::min<Level>(loosest, kNever - 1);
}

std::vector<LookStage> ClassStages::stages(Level level) const {
  // A class has a stage at its first look even where that is stricter than the strictest level.
  constexpr float kUnreachable = 1000;
  std::vector<LookStage> all;
  for (std::size_t at = 0; at < fits_.size(); ++at) {
    const Fit& fit = fits_[at].fits->final;
    const bool fires = level >= handicaps_[at];
    if (!fires && at > 0) continue;
    all.push_back({fits_[at].turn, fit.stage});
    all.back().stage.threshold =
        fires ? threshold_of(std::min<Level>(level - handicaps_[at], fit.loosest)) : kUnreachable;
  }
  return all;
}

}  // namespace flowsieve
