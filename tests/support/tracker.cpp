#include "tests/support/tracker.h"

#include <algorithm>
#include <stdexcept>
#include <string>

namespace flowsieve::test {
namespace {

Instant instant_of(Time time) { return Instant{time - kEpoch}; }

Verdict verdict_on(const Observation& window, Look look) {
  Verdict verdict{.reason = Reason::kNoMatch, .look = look};
  for (const int size : std::span(window.sizes).first(window.count)) {
    verdict.score = verdict.score / 2 + static_cast<float>(size + 1);
    const int number = std::abs(size);
    if (verdict.reason == Reason::kMatch) continue;
    if (number != LookingClassifier::kNamed && number != LookingClassifier::kAlsoNamed) continue;
    verdict.class_id = static_cast<ClassId>(number);
    verdict.reason = Reason::kMatch;
  }
  return verdict;
}

}  // namespace

Finding LookingClassifier::first_look(const Observation& window) const {
  Verdict verdict = verdict_on(window, 6);
  verdict.large = window.sizes[0] == kLarge;
  const bool named = verdict.reason == Reason::kMatch;
  if (!named && window.sizes[0] == kWaiting) {
    verdict.class_id = static_cast<ClassId>(kWaiting);
    verdict.reason = Reason::kMatch;
  }
  return {verdict, /*conclusive=*/named};
}

std::optional<Verdict> LookingClassifier::later_look(Look look, const Trace& trace) const {
  if (!reads_rhythm(look)) {
    const Observation longer = trace.window.first(look);
    if (longer.count <= window().length || obstacle(longer)) return std::nullopt;
    return verdict_on(longer, look);
  }
  const std::span<const Datagram> stretch = stretch_at(look, trace.datagrams);
  if (stretch.empty()) return std::nullopt;
  float score = 0;
  std::size_t paced = 0;
  for (const Datagram& datagram : stretch) {
    score += static_cast<float>(datagram.gap + datagram.signed_size());
    paced += datagram.gap >= 5 && datagram.gap <= 40;
  }
  if (2 * paced <= stretch.size())
    return Verdict{.score = score, .reason = Reason::kNoMatch, .look = look};
  return Verdict{score, static_cast<ClassId>(kCall), Reason::kMatch, false, look};
}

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
  if (flow.verdict.reason != Reason::kMatch) tracked.opening = std::make_shared<Opening>(*opening);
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

void Tracker::on_trial(const Flow& flow, const Opening* opening) {
  for (const auto& [slot, place] : places_) {
    TrackedFlow& tracked = flows_[place];
    if (tracked.flow.key != flow.key) continue;
    ++tracked.trials;
    if (opening != nullptr) tracked.trial = std::make_shared<Opening>(*opening);
  }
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
