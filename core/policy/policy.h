// What the operator wants done with each class. A policy is immutable, and shared by all workers.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/flow/flow.h"
#include "core/policy/exemptions.h"

namespace flowsieve {

enum class Mode : std::uint8_t { kObserve, kEnforce, kBypass };

inline constexpr std::array kModes{
    Named{Mode::kObserve, "observe", "Classify and report each action, but apply none"},
    Named{Mode::kEnforce, "enforce", "Classify and apply the policy"},
    Named{Mode::kBypass, "bypass", "Forward only"},
};
static_assert(in_enum_order(kModes));

constexpr std::string_view name_of(Mode mode) { return kModes[index_of(mode)].name; }

enum class Action : std::uint8_t { kPass, kMark, kLimit, kDrop };

inline constexpr std::array kActions{
    Named{Action::kPass, "pass", "Forward unchanged"},
    Named{Action::kMark, "mark", "Set the DSCP"},
    Named{Action::kLimit, "limit", "Drop what exceeds a rate"},
    Named{Action::kDrop, "drop", "Drop every packet"},
};
static_assert(in_enum_order(kActions));

constexpr std::string_view name_of(Action action) { return kActions[index_of(action)].name; }

struct Treatment {
  Action action = Action::kPass;
  std::uint8_t dscp = 0;    // for kMark
  std::uint64_t rate = 0;   // for kLimit: bytes a second, in each direction
  std::uint64_t burst = 0;  // and the bytes that may come at once

  friend bool operator==(const Treatment&, const Treatment&) = default;
};

struct Policy {
  std::vector<Treatment> treatments;  // by class; those past the end pass
  Exemptions exemptions;

  // By model, and then by class: whether that model's verdicts may not trigger the treatment.
  std::vector<std::vector<bool>> barred;

  // Only a flow that a model judged is acted on. A treatment for `unknown` thus reaches the flows
  // that no stage claimed, and never one that is pending or was seen from its middle.
  Action action_for(const Verdict& verdict, ModelId model, const FlowKey& key,
                    std::uint16_t vlan) const {
    const Action action = action_of(verdict.class_id);
    if (action == Action::kPass || !verdict.judged()) return Action::kPass;
    if (index_of(model) < barred.size() && barred[index_of(model)][index_of(verdict.class_id)])
      return Action::kPass;
    return exemptions.cover(key, vlan) ? Action::kPass : action;
  }
  Action action_for(const Flow& flow) const {
    return action_for(flow.verdict, flow.model, flow.key, flow.vlan);
  }

  Action action_of(ClassId id) const {
    return index_of(id) < treatments.size() ? treatment_of(id).action : Action::kPass;
  }
  const Treatment& treatment_of(ClassId id) const { return treatments[index_of(id)]; }
};

}  // namespace flowsieve
