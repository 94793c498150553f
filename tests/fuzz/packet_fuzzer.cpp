// Frames, each behind a byte of length and a byte for link and pause, through a tiny pipeline.

#include <algorithm>
#include <vector>

#include "core/pipeline/pipeline.h"
#include "tests/fuzz/fuzzer.h"

namespace flowsieve::fuzz {
namespace {

struct Tally final : FlowSink, Classifier {
  void on_verdict(FlowSlot /*slot*/, const Flow& /*flow*/, const Opening* /*opening*/) override {
    ++verdicts;
  }
  void on_end(FlowSlot /*slot*/, const Flow& flow, EndReason /*reason*/) override {
    require(!flow.verdict.pending() && flow.last >= flow.start);
    packets += flow.packets();
  }
  WindowSpec window() const override { return spec; }
  std::span<const Look> later_looks() const override { return later; }
  Finding first_look(const Observation& observation) const override {
    require(observation.count > 0 && observation.count <= spec.length);
    return {{.reason = Reason::kNoMatch}, /*conclusive=*/observation.sizes[0] % 2 == 1};
  }
  std::optional<Verdict> later_look(Look look, const Trace& trace) const override {
    require(trace.window.count <= kMaxWindowLength && trace.datagrams.size() <= kMaxDatagrams);
    return Verdict{.reason = Reason::kNoMatch, .look = look};
  }

  WindowSpec spec;
  std::vector<Look> later{kStretch, kMaxDatagrams};
  std::uint64_t verdicts = 0;
  std::uint64_t packets = 0;
};

}  // namespace

void run(std::span<const std::uint8_t> input) {
  Tally tally;
  tally.spec = {static_cast<WindowKind>(input.size() % 2),
                static_cast<std::uint8_t>(input.size() / 2 % kMaxWindowLength + 1)};
  if (tally.spec.length < kMaxWindowLength)
    tally.later.insert(tally.later.begin(), kMaxWindowLength);
  ShadowPool shadow({{WindowKind::kData, kMaxWindowLength}, kMaxDatagrams}, 2, 4);
  Pipeline pipeline({.flows = 4, .openings = 2}, tally);
  pipeline.use(&tally);
  pipeline.use_shadow(&shadow);
  Instant now;
  std::uint64_t tracked = 0;
  while (input.size() > 2) {
    const auto bytes = input.subspan(2, std::min<std::size_t>(input[0], input.size() - 2));
    const std::vector<std::uint8_t> alone(bytes.begin(), bytes.end());  // so that overruns show
    now += std::chrono::seconds{input[1] / 8 * 3};
    const Frame frame{alone, Time{now.time_since_epoch()}, now, 1500,
                      static_cast<Link>(input[1] % 8)};
    tracked += !pipeline.process({&frame, 1})[0].skip;
    pipeline.expire(now, 1);
    input = input.subspan(2 + bytes.size());
  }
  pipeline.flush();
  require(tally.packets == tracked && tally.verdicts == pipeline.counters().flows_begun);
  require(pipeline.flows().size() == 0 && pipeline.pending_flows() == 0);
}

}  // namespace flowsieve::fuzz
