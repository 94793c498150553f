#pragma once

#include <span>
#include <vector>

#include "models/training/learner.h"

namespace flowsieve {

// Flows on their way down a chain that is being built.
class Panel {
 public:
  Panel(const Profiles& profiles, std::span<const ClassId> labels, const Rows& rows,
        std::span<const std::uint32_t> blocks = {}, const std::vector<bool>& filled_window = {}) {
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const Row row = rows[index];
      members_.push_back({profiles.of_row[row], labels[row], blocks.empty() ? 0 : blocks[index],
                          filled_window.empty() || filled_window[row]});
    }
  }

  // What each would do at this stage, were it the next.
  std::vector<Trial> trials(const Fit& fit) const {
    std::vector<Trial> trials;
    trials.reserve(members_.size());
    for (const Member& member : members_) {
      trials.push_back({member.label, member.taken ? kNever : fit.levels[member.profile],
                        member.block, member.filled_window});
    }
    return trials;
  }

  void pass_through(const Fit& fit, Level level) {
    for (Member& member : members_) member.taken |= fit.levels[member.profile] <= level;
  }

 private:
  struct Member {
    Profile profile;
    ClassId label;
    std::uint32_t block;
    bool filled_window;
    bool taken = false;
  };

  std::vector<Member> members_;
};

}  // namespace flowsieve
