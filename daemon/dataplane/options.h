// What the dataplane is told: options that are fixed while it runs, and a plan that can change.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/pipeline/pipeline.h"
#include "core/policy/policy.h"
#include "daemon/dataplane/ports/port.h"

namespace flowsieve {

enum class Idle : std::uint8_t { kSleep, kPoll };

inline constexpr std::array kIdles{
    Named{Idle::kSleep, "sleep", "A worker without traffic gives up its core"},
    Named{Idle::kPoll, "poll", "Workers never sleep"},
};

enum class Steer : std::uint8_t { kChecked, kDevice };

inline constexpr std::array kSteers{
    Named{Steer::kChecked, "checked", "Hand on every packet that came to the wrong worker"},
    Named{Steer::kDevice, "device", "Trust the device with the packets that RSS can see"},
};

struct DataplaneOptions : PortOptions {
  std::vector<unsigned> cpus;  // one for each worker; empty leaves them to the scheduler
  Idle idle = Idle::kSleep;
  Steer steering = Steer::kChecked;

  // Over all workers.
  std::uint32_t flows = 1U << 20;
  std::uint32_t pending_flows = 1U << 18;
  Timeouts timeouts;

  std::uint32_t sample_one_in = 0;  // flows, for the audit; 0 for none
  Duration interim_period{};        // between the records of a long flow; 0 for none

  friend bool operator==(const DataplaneOptions&, const DataplaneOptions&) = default;
};

// A worker takes up a new plan between two bursts.
struct Plan {
  std::shared_ptr<const Classifier> classifier;
  ModelId model{};
  Policy policy;
  Mode mode = Mode::kObserve;
  std::optional<LastLooks> shadow_looks;  // set while a shadow model wants trials
  std::shared_ptr<VerdictMemory> memory;  // the same in every plan
};

}  // namespace flowsieve
