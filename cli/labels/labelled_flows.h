// From a pipeline to labelled flows, for captures and for the audit alike.
#pragma once

#include <functional>

#include "cli/labels/labeller.h"
#include "io/capture/replay.h"
#include "models/dataset/flow_table.h"

namespace flowsieve {

using OnLabelledFlow = std::function<void(FlowSlot slot, const LabelledFlow& flow)>;

// Hands on each flow at its end, with its label and its windows. It serves a pipeline that has no
// classifier, and whose frames the labeller sees one at a time: within a longer burst, a slot could
// pass to a new flow before the labeller saw the old one.
class LabellingSink final : public FlowSink {
 public:
  // `labeller` may be null.
  LabellingSink(Labeller* labeller, OnLabelledFlow on_flow)
      : labeller_(labeller), on_flow_(std::move(on_flow)) {}

  // Without a classifier, a flow that has a window gets its verdict just before its end.
  void on_verdict(FlowSlot /*slot*/, const Flow& /*flow*/, const Opening* opening) override {
    if (opening != nullptr) opening_ = *opening;
  }

  void on_end(FlowSlot slot, const Flow& flow, EndReason /*reason*/) override {
    const std::string label = labeller_ != nullptr ? labeller_->take_label(slot, flow) : "";
    on_flow_(slot, {flow, label, flow.verdict.reason == Reason::kMidStream ? nullptr : &opening_});
  }

 private:
  Opening opening_{};
  Labeller* labeller_;
  OnLabelledFlow on_flow_;
};

// Does that for all flows of a replay. Call `Replay::throw_failures` afterwards.
inline void label_flows(Replay& replay, Labeller* labeller, const ReportProgress& report,
                        OnLabelledFlow on_flow) {
  LabellingSink sink(labeller, std::move(on_flow));
  Pipeline pipeline(replay_options(), sink);
  run_pass(replay, pipeline, labeller != nullptr ? 1 : kMaxBurst, report,
           [&](std::span<const Frame> frames, std::span<const Outcome> outcomes) {
             if (labeller != nullptr && !outcomes[0].skip)
               labeller->see(frames[0], outcomes[0], replay.current());
           });
}

}  // namespace flowsieve
