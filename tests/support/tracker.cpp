#include "tests/support/tracker.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace flowsieve::test {
namespace {

Instant instant_of(Time time) { return Instant{time - kEpoch}; }

}  // namespace

Finding FirstSizeClassifier::first_look(const Observation& observation) const {
  const int first = *std::ranges::find_if(observation.sizes, [](int size) { return size != 0; });
  return {{.class_id = static_cast<ClassId>(std::abs(first)), .reason = Reason::kMatch}};
}

Tracker::Tracker(WindowSpec window, const PipelineOptions& options)
    : classifier_(window), pipeline_(options, *this) {
  pipeline_.use(&classifier_);
}

Tracker& Tracker::feed(const Frames& frames, std::size_t burst_size) {
  std::vector<Frame> burst;
  for (const TestFrame& frame : frames) {
    burst.push_back({frame.bytes, frame.time, instant_of(frame.time),
                     static_cast<std::uint32_t>(frame.bytes.size() + frame.cut), link,
                     segment_size});
    if (burst.size() == burst_size || &frame == &frames.back()) {
      pipeline_.process(burst);
      burst.clear();
    }
  }
  return *this;
}

Tracker& Tracker::expire_at(Time now) {
  while (pipeline_.expire(instant_of(now), 7)) {
  }
  return *this;
}

const std::vector<TrackedFlow>& Tracker::finish() {
  pipeline_.flush();
  return flows_;
}

void Tracker::on_verdict(FlowSlot slot, const Flow& flow, const Opening* opening) {
  if (!places_.emplace(slot, flows_.size()).second) throw std::logic_error("a second verdict");
  TrackedFlow& tracked =
      flows_.emplace_back(TrackedFlow{.flow = flow, .packets_at_verdict = flow.packets()});
  if (opening == nullptr) return;
  const std::uint8_t length = classifier_.window().length;
  tracked.packets = opening->observe({WindowKind::kPackets, length});
  tracked.data = opening->observe({WindowKind::kData, length});
}

void Tracker::on_end(FlowSlot slot, const Flow& flow, EndReason reason) {
  TrackedFlow& tracked = flows_[places_.at(slot)];
  tracked.flow = flow;
  tracked.end = reason;
  places_.erase(slot);
}

std::vector<TrackedFlow> track_all(const Conversation& conversation, WindowSpec window) {
  return Tracker(window).feed(conversation).finish();
}

TrackedFlow track(const Frames& frames, WindowSpec window, Link link) {
  Tracker tracker(window);
  tracker.link = link;
  const auto& flows = tracker.feed(frames).finish();
  if (flows.size() != 1) throw std::logic_error(std::to_string(flows.size()) + " flows, not one");
  return flows.front();
}

TrackedFlow track(const Conversation& conversation, WindowSpec window) {
  return track(conversation.frames(), window);
}

}  // namespace flowsieve::test
