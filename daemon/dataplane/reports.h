// What the dataplane tells the rest of the daemon. All of it is plain data, copied out.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/pipeline/pipeline.h"
#include "core/policy/policy.h"
#include "daemon/dataplane/ports/port.h"

namespace flowsieve {

// Over all the models that one daemon loads. It bounds the counters and the metrics' labels.
inline constexpr std::size_t kMaxCountedClasses = 1024;

enum class Drop : std::uint8_t { kPolicy, kRateLimit, kDriver, kHandOff, kTransmit };

inline constexpr std::array kDrops{
    Named{Drop::kPolicy, "policy", "Its class is dropped"},
    Named{Drop::kRateLimit, "rate-limit", "Its class was over its rate"},
    Named{Drop::kDriver, "driver", "The receive queue was full"},
    Named{Drop::kHandOff, "hand-off", "The ring to another worker was full"},
    Named{Drop::kTransmit, "transmit", "The outgoing port was full or down"},
};
static_assert(in_enum_order(kDrops));

// The upper bounds of the histogram of the time from a flow's first packet to its verdict.
inline constexpr std::array<Duration, 10> kVerdictDelays{
    std::chrono::milliseconds{1},   std::chrono::milliseconds{5},   std::chrono::milliseconds{25},
    std::chrono::milliseconds{100}, std::chrono::milliseconds{250}, std::chrono::seconds{1},
    std::chrono::seconds{5},        std::chrono::seconds{15},       std::chrono::seconds{90},
    std::chrono::seconds{330}};

struct ClassCounters {
  std::uint64_t packets = 0;  // from the deciding packet on
  std::uint64_t bytes = 0;
  std::uint64_t verdicts = 0;
  std::uint64_t dropped = 0;  // packets, by policy
};

struct WorkerCounters {
  std::uint64_t received = 0;
  std::uint64_t received_bytes = 0;
  std::uint64_t forwarded = 0;
  std::uint64_t steered = 0;
  std::uint64_t marked = 0;
  std::array<std::uint64_t, kDrops.size()> dropped{};
  std::array<std::uint64_t, kReasons.size()> reasons{};
  std::array<std::uint64_t, kVerdictDelays.size() + 1> verdict_delays{};
  Duration verdict_delay_sum{};
  std::uint64_t events = 0;
  std::uint64_t events_lost = 0;
  std::uint64_t samples_lost = 0;
  std::uint64_t trials_lost = 0;
  std::chrono::nanoseconds busy{};
  std::array<ClassCounters, kMaxCountedClasses> classes{};
};

struct WorkerReport {
  WorkerCounters counters;
  PipelineCounters pipeline;
  std::uint32_t flows = 0;
  std::uint32_t capacity = 0;
  std::uint32_t pending_flows = 0;
};

struct Snapshot {
  std::vector<WorkerReport> workers;
  std::vector<PortReport> ports;

  // The sum over the workers. The drivers' losses count as received and as dropped.
  WorkerReport total() const;
};

struct FlowEvent {
  Flow flow;
  std::uint32_t lost_before = 0;  // events of this worker that found its ring full
  Action action = Action::kPass;
  std::optional<EndReason> end;  // none at the verdict
  bool interim = false;          // no event at all, but a long flow so far, for IPFIX
};

}  // namespace flowsieve
