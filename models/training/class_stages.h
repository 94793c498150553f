// A class's stages at all looks act as one: a single level moves all their thresholds, so that its
// limits are tested on what they do together.
#pragma once

#include <span>
#include <vector>

#include "models/training/stages.h"

namespace flowsieve {

// For each flow of a view, a turn. kNoTurn comes after all.
using Turns = std::vector<std::uint8_t>;
inline constexpr std::uint8_t kNoTurn = 100;

class ClassStages {
 public:
  // Which of each look's fits. The final one may have seen the tuning flows.
  using Which = Fit StageFits::*;

  // Shares the allowed errors among the looks, by what they do with the tuning flows.
  ClassStages(const TrainingContext& context, const Task& task, const StageSpec& spec,
              ClassFits fits);

  // What the class would do with each flow before the turn at which another takes it.
  std::vector<Trial> trials(Which which, const View& view, const Turns& taken) const;

  // When it first fires on each flow, at that level.
  Turns firing_turns(Which which, const Rows& rows, Level level) const;

  Level loosest(Which which) const;

  // The final ones.
  std::vector<LookStage> stages(Level level) const;

 private:
  // Calls `visit(turn, level)` for each look that is taken at the row, in order.
  void for_each_look(Which which, Row row, auto visit) const;

  std::span<const ClassId> labels_;
  ClassFits fits_;

  // By look: how much stricter it is than the class's level, or kNever if it is left out.
  std::vector<Level> handicaps_;
};

}  // namespace flowsieve
