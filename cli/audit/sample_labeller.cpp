#include "cli/audit/sample_labeller.h"

#include <algorithm>
#include <utility>

namespace flowsieve {
namespace {

constexpr FlowSlot kMostSampledFlows = 1U << 19;

// The table grows as it is needed, and no flow times out sooner than it can in the daemon.
PipelineOptions sample_options() {
  PipelineOptions options = replay_options();
  options.timeouts = {kLongestTimeout, kLongestTimeout, kLongestTimeout, kLongestTimeout};
  return options;
}

}  // namespace

SampleLabeller::SampleLabeller(OnLabel on_label, TextSink on_row)
    : pipeline_(sample_options(), sink_),
      on_label_(std::move(on_label)),
      on_row_(std::move(on_row)) {}

void SampleLabeller::see(std::uint64_t id, std::uint64_t number, Frame frame) {
  if (const auto known = slots_.find(id); known != slots_.end()) {
    if (number != packets_in(known->second) + 1) return end_slot(known->second);
  } else if (number != 1) {
    return;
  } else if (slots_.size() == kMostSampledFlows) {
    end_slot(next_victim_++ % kMostSampledFlows);
  }

  frame.segment_size = Frame::kOneSegment;  // the daemon has already cut up merged frames
  std::optional<FlowSlot> slot = track(frame);
  if (slot && number == 1 && packets_in(*slot) > 1) {
    // It joined an earlier flow with the same addresses and ports, whose end was lost.
    end_slot(*slot);
    slot = track(frame);
  }
  if (!slot) return;
  if (packets_in(*slot) != number) return end_slot(*slot);  // the pipeline took it for a new flow

  SampledFlow& sampled = flows_[*slot];
  sampled.id = id;
  slots_[id] = *slot;
  const std::string_view label = labeller_->settled_label(*slot);
  if (!label.empty() && !std::exchange(sampled.reported, true))
    on_label_(id, pipeline_.flows().flow(*slot), label);
}

void SampleLabeller::end(std::uint64_t id, Traffic total) {
  const auto known = slots_.find(id);
  if (known == slots_.end()) return;
  const FlowSlot slot = known->second;
  if (packets_in(slot) == std::min(total.packets, kSampledPackets)) flows_[slot].total = total;
  end_slot(slot);
}

std::optional<FlowSlot> SampleLabeller::track(const Frame& frame) {
  const Outcome& outcome = pipeline_.process({&frame, 1}).front();
  if (outcome.skip) return std::nullopt;
  labeller_->see(frame, outcome, {});
  if (outcome.slot >= flows_.size()) flows_.resize(outcome.slot + 1);
  return outcome.slot;
}

void SampleLabeller::on_end(FlowSlot slot, const LabelledFlow& labelled) {
  const SampledFlow sampled = std::exchange(flows_[slot], {});
  slots_.erase(sampled.id);
  if (!sampled.total) return;
  Flow flow = labelled.flow;
  flow.traffic = {*sampled.total};
  if (!sampled.reported && !labelled.label.empty()) on_label_(sampled.id, flow, labelled.label);
  std::string row;
  append_flow_table_row(row, {flow, labelled.label, labelled.opening});
  on_row_(row);
}

}  // namespace flowsieve
