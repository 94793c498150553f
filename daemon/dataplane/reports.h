// What the dataplane tells the rest of the daemon. All of it is plain data, copied out.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <functional>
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

// A new counter needs a member here and a row in daemon/control/status.cpp, and nothing else.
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
  std::uint64_t flows = 0;
  std::uint64_t capacity = 0;
  std::uint64_t pending_flows = 0;

  // Every member is a 64-bit count, so reports add up word by word and a new counter needs no code.
  WorkerReport& operator+=(const WorkerReport& other) {
    static_assert(std::has_unique_object_representations_v<WorkerReport>, "no floats or padding");
    using Words = std::array<std::uint64_t, sizeof(WorkerReport) / sizeof(std::uint64_t)>;
    auto sums = std::bit_cast<Words>(*this);
    std::ranges::transform(sums, std::bit_cast<Words>(other), sums.begin(), std::plus());
    return *this = std::bit_cast<WorkerReport>(sums);
  }
};

struct Snapshot {
  std::vector<WorkerReport> workers;
  std::vector<PortReport> ports;

  // The sum over the workers. The drivers' losses count as received and as dropped.
  WorkerReport total() const {
    WorkerReport sum;
    for (const WorkerReport& worker : workers) sum += worker;
    for (const PortReport& port : ports) {
      sum.counters.received += port.missed;
      sum.counters.dropped[index_of(Drop::kDriver)] += port.missed;
    }
    return sum;
  }
};

struct FlowEvent {
  Flow flow;
  std::uint32_t lost_before = 0;  // events of this worker that found its ring full
  Action action = Action::kPass;
  std::optional<EndReason> end;  // none at the verdict
  bool interim = false;          // no event at all, but a long flow so far, for IPFIX
};

}  // namespace flowsieve
