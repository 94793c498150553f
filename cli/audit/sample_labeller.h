#pragma once

#include <functional>
#include <optional>
#include <unordered_map>
#include <vector>

#include "cli/labels/labelled_flows.h"

namespace flowsieve {

// Labels the daemon's sampled flows from their first packets, and makes their rows of a flow table.
// The packets go through a pipeline as a capture's do, but the daemon says when each flow ends. A
// flow that misses a packet is given up, since its window and its label could be wrong.
class SampleLabeller {
 public:
  using OnLabel = std::function<void(std::uint64_t id, const Flow& flow, std::string_view label)>;

  // A flow's label comes as soon as it is known, and its row at its end. One that was cut too
  // short to label gets only the row.
  SampleLabeller(OnLabel on_label, TextSink on_row);

  // `id` is the daemon's for the flow, and `number` counts the flow's packets from 1.
  void see(std::uint64_t id, std::uint64_t number, Frame frame);
  void end(std::uint64_t id, Traffic total);

  LabelLosses losses() const { return labeller_->losses(); }

 private:
  struct SampledFlow {
    std::uint64_t id = 0;
    bool reported = false;
    std::optional<Traffic> total;  // set once the flow has ended with no packet missed
  };

  std::optional<FlowSlot> track(const Frame& frame);
  std::uint64_t packets_in(FlowSlot slot) const { return pipeline_.flows().flow(slot).packets(); }
  void end_slot(FlowSlot slot) { pipeline_.end_flow(slot, EndReason::kShutdown); }
  void on_end(FlowSlot slot, const LabelledFlow& labelled);

  std::unique_ptr<Labeller> labeller_ = dpi_labeller(/*sampled=*/true);
  LabellingSink sink_{labeller_.get(), std::bind_front(&SampleLabeller::on_end, this)};
  Pipeline pipeline_;
  OnLabel on_label_;
  TextSink on_row_;
  std::vector<SampledFlow> flows_;                     // by slot
  std::unordered_map<std::uint64_t, FlowSlot> slots_;  // by id
  FlowSlot next_victim_ = 0;
};

}  // namespace flowsieve
