#pragma once

#include <memory>
#include <optional>

#include "core/flow/verdict_memory.h"
#include "core/policy/policy.h"

namespace flowsieve {

// Everything that can change while the dataplane runs. A worker takes it up between two bursts.
struct Plan {
  std::shared_ptr<const Classifier> classifier;
  ModelId model{};
  Policy policy;
  Mode mode = Mode::kObserve;
  std::optional<WindowSpec> shadow_window;  // set while a shadow model wants trials
  std::shared_ptr<VerdictMemory> memory;    // the same in every plan
};

}  // namespace flowsieve
