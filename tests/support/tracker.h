// Runs test frames through a pipeline and keeps all that it says.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "core/pipeline/pipeline.h"
#include "tests/support/conversation.h"

namespace flowsieve::test {

using Sizes = std::vector<int>;

// Names a flow after the size of its first payload, so that a verdict shows what was judged.
class FirstSizeClassifier final : public Classifier {
 public:
  explicit FirstSizeClassifier(WindowSpec window = {}) : window_(window) {}

  WindowSpec window() const override { return window_; }
  Finding first_look(const Observation& observation) const override;

 private:
  WindowSpec window_;
};

// Has looks at 6 and 10 packets, and at rhythm. A window's look names a flow by the first size in
// it that is named below, and a look at rhythm if most gaps are from 5 to 40 ms. The score sums up
// all that the look read.
class LookingClassifier final : public Classifier {
 public:
  static constexpr int kNamed = 200;
  static constexpr int kAlsoNamed = 201;
  static constexpr int kWaiting = 100;  // at the first look only, and for want of another name
  static constexpr int kLarge = 300;    // as the first size
  static constexpr int kCall = 1;

  explicit LookingClassifier(WindowKind kind = WindowKind::kData) : kind_(kind) {}

  WindowSpec window() const override { return {kind_, 6}; }
  std::span<const Look> later_looks() const override { return kLater; }
  Finding first_look(const Observation& window) const override;
  std::optional<Verdict> later_look(Look look, const Trace& trace) const override;

 private:
  static constexpr std::array<Look, 4> kLater{10, 32, 64, 96};

  WindowKind kind_;
};

struct TrackedFlow {
  Flow flow;
  Observation packets;
  Observation data;
  std::uint64_t packets_at_verdict = 0;
  std::shared_ptr<const Opening> opening;  // of a verdict that names no class
  std::shared_ptr<const Opening> trial;
  int trials = 0;  // lost ones too
  std::optional<EndReason> end;

  Sizes packet_sizes() const {
    return {packets.sizes.begin(), packets.sizes.begin() + packets.count};
  }
  Sizes data_sizes() const { return {data.sizes.begin(), data.sizes.begin() + data.count}; }
  int class_number() const { return static_cast<int>(flow.verdict.class_id); }
  Reason reason() const { return flow.verdict.reason; }
};

class Tracker final : FlowSink {
 public:
  explicit Tracker(WindowSpec window = {}, const PipelineOptions& options = {.grow = true});

  Tracker& feed(const Frames& frames, std::size_t burst_size = kMaxBurst);
  Tracker& feed(const Conversation& conversation) { return feed(conversation.frames()); }

  // Sweeps the whole table.
  Tracker& expire_at(Time now);

  // Those that have a verdict, in that order.
  const std::vector<TrackedFlow>& flows() const { return flows_; }
  const std::vector<TrackedFlow>& finish();

  Pipeline& pipeline() { return pipeline_; }

  Link link = Link::kEthernet;
  std::uint16_t segment_size = Frame::kUnknownSegments;

 private:
  void on_verdict(FlowSlot slot, const Flow& flow, const Opening* opening) override;
  void on_end(FlowSlot slot, const Flow& flow, EndReason reason) override;
  void on_trial(const Flow& flow, const Opening* opening) override;

  FirstSizeClassifier classifier_;
  Pipeline pipeline_;
  std::vector<TrackedFlow> flows_;
  std::map<FlowSlot, std::size_t> places_;
};

std::vector<TrackedFlow> track_all(const Conversation& conversation, WindowSpec window = {});

// Throws unless the frames make exactly one flow.
TrackedFlow track(const Frames& frames, WindowSpec window = {}, Link link = Link::kEthernet);
TrackedFlow track(const Conversation& conversation, WindowSpec window = {});

inline constexpr WindowSpec kSixData{WindowKind::kData, 6};

}  // namespace flowsieve::test
