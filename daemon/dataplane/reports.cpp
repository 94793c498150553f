#include "daemon/dataplane/reports.h"

namespace flowsieve {
namespace {

template <std::size_t N>
void add(std::array<std::uint64_t, N>& sums, const std::array<std::uint64_t, N>& parts) {
  for (std::size_t i = 0; i < N; ++i) sums[i] += parts[i];
}

void add(ClassCounters& sum, const ClassCounters& part) {
  sum.packets += part.packets;
  sum.bytes += part.bytes;
  sum.verdicts += part.verdicts;
  sum.dropped += part.dropped;
}

void add(WorkerCounters& sum, const WorkerCounters& part) {
  sum.received += part.received;
  sum.received_bytes += part.received_bytes;
  sum.forwarded += part.forwarded;
  sum.steered += part.steered;
  sum.marked += part.marked;
  add(sum.dropped, part.dropped);
  add(sum.reasons, part.reasons);
  add(sum.verdict_delays, part.verdict_delays);
  sum.verdict_delay_sum += part.verdict_delay_sum;
  sum.events += part.events;
  sum.events_lost += part.events_lost;
  sum.samples_lost += part.samples_lost;
  sum.trials_lost += part.trials_lost;
  sum.busy += part.busy;
  for (std::size_t id = 0; id < kMaxCountedClasses; ++id) add(sum.classes[id], part.classes[id]);
}

void add(PipelineCounters& sum, const PipelineCounters& part) {
  sum.packets += part.packets;
  sum.bytes += part.bytes;
  add(sum.skipped, part.skipped);
  sum.flows_begun += part.flows_begun;
  add(sum.flows_ended, part.flows_ended);
  sum.one_way_flows += part.one_way_flows;
}

}  // namespace

WorkerReport Snapshot::total() const {
  WorkerReport sum;
  for (const WorkerReport& worker : workers) {
    add(sum.counters, worker.counters);
    add(sum.pipeline, worker.pipeline);
    sum.flows += worker.flows;
    sum.capacity += worker.capacity;
    sum.pending_flows += worker.pending_flows;
  }
  for (const PortReport& port : ports) {
    sum.counters.received += port.missed;
    sum.counters.dropped[index_of(Drop::kDriver)] += port.missed;
  }
  return sum;
}

}  // namespace flowsieve
