// The one way from frames to verdicts, for live ports and for captures alike.
//
// A pipeline belongs to one thread. While its table has room, verdicts depend on the frames and
// their times alone: not on how they are cut into bursts, nor on when `expire` runs. Within a
// burst, the sink hears of different flows in no set order. Unless `PipelineOptions::grow` is set,
// nothing here allocates, locks or makes a system call after construction.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "core/flow/flow.h"
#include "core/flow/opening.h"
#include "core/flow/slot_pool.h"
#include "core/flow/table.h"
#include "core/flow/verdict_cache.h"
#include "core/flow/verdict_memory.h"
#include "core/packet/frame.h"
#include "core/pipeline/shadow_pool.h"
#include "core/policy/exemptions.h"

namespace flowsieve {

inline constexpr std::size_t kMaxBurst = 64;

// The first packets of a sampled flow that its sink sees: enough for every look, even where a
// mirror port shows each twice.
inline constexpr std::uint64_t kSampledPackets = 2 * kMaxDatagrams;

// So many of them are whole. The rest have their headers and, if they are datagrams, enough of
// their payload to show a call's media inside a relay's wrapping.
inline constexpr std::uint64_t kWholeSampledPackets = 32;
inline constexpr std::size_t kSampledDatagramBytes = 64;

// Idle times after which a flow ends. Each is at most kLongestTimeout.
struct Timeouts {
  Duration udp = std::chrono::seconds{60};
  Duration tcp_opening = std::chrono::seconds{60};
  Duration tcp_established = std::chrono::seconds{300};
  Duration tcp_closed = std::chrono::seconds{60};

  friend bool operator==(const Timeouts&, const Timeouts&) = default;
};

struct PipelineOptions {
  std::uint32_t flows = 1024;
  std::uint32_t openings = 1024;  // flows that may await a verdict
  bool grow = false;              // for captures: enlarge both between bursts, and never evict
  std::uint64_t hash_seed = 0;    // secret, so that senders cannot aim at one bucket
  Timeouts timeouts;
  Duration sweep_period = std::chrono::seconds{1};  // `expire` starts over at most this often
  std::uint32_t sample_one_in = 0;  // of the flows that are seen from their start; 0 for none
};

// Hears of each flow twice: once at its verdict, and later at its end. Must not call back.
class FlowSink {
 public:
  virtual ~FlowSink() = default;

  // `opening` is null for a flow that never had a window.
  virtual void on_verdict(FlowSlot slot, const Flow& flow, const Opening* opening) = 0;
  virtual void on_end(FlowSlot slot, const Flow& flow, EndReason reason) = 0;

  // A packet of a sampled flow, which has counted it.
  virtual void on_sample(const Flow& /*flow*/, const Frame& /*frame*/, Direction /*direction*/) {}

  // While there is a shadow pool, once for each flow that had a window, after its verdict. The
  // opening has all that the shadow's looks read, or is null if that could not be recorded.
  virtual void on_trial(const Flow& /*flow*/, const Opening* /*opening*/) {}
};

// What became of one frame. With `skip` set, the rest means nothing.
struct Outcome {
  Packet packet;
  Verdict verdict;  // of the flow, this packet included; without its score and look
  FlowSlot slot;
  std::uint32_t extra_packets;  // that a merged frame stands for, beyond one
  ModelId model;                // that gave the verdict
  std::uint16_t vlan;           // the flow's, which may differ from the packet's
  Direction direction;
  std::optional<Skip> skip;

  // The headers of those packets.
  std::uint32_t extra_bytes() const { return extra_packets * packet.payload_offset; }
};

struct PipelineCounters {
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;
  std::array<std::uint64_t, kSkips.size()> skipped{};
  std::uint64_t flows_begun = 0;
  std::array<std::uint64_t, kEndReasons.size()> flows_ended{};
  std::uint64_t one_way_flows = 0;  // among those that ended
};

class Pipeline {
 public:
  Pipeline(const PipelineOptions& options, FlowSink& sink);

  // Takes effect at once, for pending flows too, which start again at its first look. The
  // classifier must outlive its use. Without one, both windows fill to their greatest length and
  // whole flows come out as kNoMatch.
  void use(const Classifier* classifier, ModelId model = {});

  // From now on, flows that are met again get back their verdicts. Pipelines may share a memory.
  void use(std::shared_ptr<VerdictMemory> memory) { memory_ = std::move(memory); }

  // A flow's VLAN is its first packet's, until a packet comes on one of these. They must outlive
  // their use.
  void use(const Exemptions& exemptions) { exemptions_ = &exemptions; }

  // Null for none. It must outlive its use, and serve no other pipeline.
  void use_shadow(ShadowPool* pool) { shadow_ = pool; }

  // While frames go past unseen, `expire` gives up the windows that are still open.
  void set_bypassed(bool bypassed) { bypassed_ = bypassed; }

  // Takes at most kMaxBurst frames whose clocks never step back. The outcomes are in the frames'
  // order, and valid until the next call.
  std::span<const Outcome> process(std::span<const Frame> frames);

  // The same, for a caller that has set each outcome's `packet` and `skip` with `parse`.
  void process_parsed(std::span<const Frame> frames, std::span<Outcome> outcomes);

  // Looks at up to `budget` entries for timeouts and deadlines. `now` must not be ahead of any
  // later frame's clock. Returns whether more work is due.
  bool expire(Instant now, std::size_t budget);

  // Ends the flow in a slot that has one, for a caller that knows it to be over.
  void end_flow(FlowSlot slot, EndReason reason);

  // Ends every flow.
  void flush();

  const FlowTable& flows() const { return table_; }
  std::uint32_t pending_flows() const { return openings_.size(); }
  const PipelineCounters& counters() const { return counters_; }

 private:
  using Lane = std::uint64_t;  // a bit for each packet of a burst
  using Lanes = std::array<Lane, 6>;
  static_assert(kMaxBurst <= 64);

  void make_room_for_burst();
  Lanes look_up(std::span<const Outcome> outcomes, std::span<Probe> probes);
  void prefetch_opening(FlowSlot slot) const;
  void track(const Frame& frame, const Probe& probe, Outcome& outcome);
  void advance(FlowSlot slot, const Frame& frame, const Packet& packet, Direction direction);
  void advance_by_segments(FlowSlot slot, const Frame& frame, Outcome& outcome);
  void retag(FlowEntry& flow, std::uint16_t vlan) const;
  FlowSlot current_flow(const Frame& frame, const Packet& packet, const Probe& probe);
  FlowSlot begin_flow(const Frame& frame, const Packet& packet, const Probe& probe);
  void watch(FlowSlot slot, const Frame& frame, const Packet& packet, Direction direction);
  void sample(FlowSlot slot, Frame frame, const Packet& packet, Direction direction);
  void record(FlowSlot slot, const Packet& packet, Direction direction, Instant now);
  std::size_t next_look(const Opening& opening) const;
  bool overdue(const FlowEntry& flow, Instant now) const;
  void take_looks(FlowSlot slot, Instant now, bool over);
  void announce(FlowSlot slot, Verdict verdict);
  void begin_trial(FlowSlot slot, const Opening& opening);
  Opening* trial_of(FlowSlot slot) const;
  bool continue_trial(FlowSlot slot, Instant now);
  void end_trial(FlowSlot slot, const Opening* opening);
  bool may_resume(Protocol protocol) const;
  void update_memory(FlowSlot slot, bool over);
  Instant last_packet_of(const FlowEntry& flow) const { return flow.expires - timeout_of(flow); }
  Duration timeout_of(const FlowEntry& flow) const;
  void prefetch_end(FlowSlot slot, Instant now) const;
  FlowSlot draw_victim(std::uint32_t places, auto slot_at);
  void free_an_opening();
  void evict(FlowSlot slot);

  PipelineOptions options_;
  std::array<Duration, 4> timeouts_;  // those of the options, to be picked without a branch
  FlowSink& sink_;
  const Classifier* classifier_ = nullptr;
  std::uint16_t classifiers_used_ = 0;
  WindowKind window_kind_{};
  std::array<Look, kMaxLooks> looks_{WindowSpec{}.length};
  std::array<std::uint8_t, 2> look_counts_{};  // for TCP and for UDP
  ModelId model_{};
  VerdictCache verdicts_;
  std::shared_ptr<VerdictMemory> memory_;
  std::optional<RememberedFlow> recalled_;  // for the flow that was begun last
  const Exemptions* exemptions_ = nullptr;
  ShadowPool* shadow_ = nullptr;
  FlowTable table_;
  SlotPool<Opening> openings_;
  PipelineCounters counters_;
  bool bypassed_ = false;
  bool ended_since_look_up_ = false;
  FlowSlot sweep_hand_ = 0;
  Instant next_sweep_ = Instant::min();
  std::uint32_t sweeps_ = 0;
  Instant now_;  // of the latest burst or sweep
  std::uint64_t draws_ = 0;
  std::array<Outcome, kMaxBurst> outcomes_{};
  std::array<std::uint8_t, 2048> segment_bytes_{};
};

}  // namespace flowsieve
