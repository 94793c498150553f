#include "core/pipeline/pipeline.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "core/flow/eviction.h"
#include "core/packet/merged.h"
#include "core/packet/parser.h"

namespace flowsieve {
namespace {

// Marks a mid-stream or recalled flow between its creation and the verdict on its first packet.
constexpr std::uint32_t kNoOpening = UINT32_MAX;

constexpr FlowSlot kSweepLookahead = 16;

// A live flow is put in the memory again after so many sweeps, in case it was crowded out.
constexpr std::uint32_t kSweepsBetweenReminders = 64;

// Which side of the packet's key is the client's.
std::uint8_t client_side_of(const Packet& first) {
  if (first.key.protocol == Protocol::kUdp) return first.sender;
  if (first.flags.syn()) return first.sender ^ first.flags.ack();
  // Without a handshake, the higher port is taken for the client's. Only reports rely on that.
  const auto& ports = first.key.ports;
  return ports[0] == ports[1] ? first.sender : ports[0] < ports[1];
}

EndReason closed_or(EndReason otherwise, const FlowEntry& flow) {
  return flow.tcp.closed() ? EndReason::kClosed : otherwise;
}

void add_packet(Opening& opening, const FlowEntry& flow, const Packet& packet, Direction direction,
                Instant now) {
  opening.record(packet, direction, now);
  // A refused SYN may yet be repeated and accepted.
  if (flow.tcp.closed() && flow.tcp.established()) opening.close(packet);
}

// No model was certified on windows that eviction cut short. One datagram each way is a whole
// exchange, though.
bool cuts_short(EndReason reason, const FlowEntry& flow) {
  return reason == EndReason::kEvicted &&
         (flow.key.protocol == Protocol::kTcp || flow.packets != std::array{1U, 1U});
}

}  // namespace

Pipeline::Pipeline(const PipelineOptions& options, FlowSink& sink)
    : options_(options),
      timeouts_{options.timeouts.udp, options.timeouts.tcp_opening,
                options.timeouts.tcp_established, options.timeouts.tcp_closed},
      sink_(sink),
      table_(options.flows, options.hash_seed, !options.grow),
      openings_(options.openings, !options.grow) {}

void Pipeline::use(const Classifier* classifier, ModelId model) {
  classifier_ = classifier;
  model_ = model;
  verdicts_.clear();
  ++classifiers_used_;
  if (classifier == nullptr) return;
  window_kind_ = classifier->window().kind;
  looks_[0] = classifier->window().length;
  const std::span<const Look> later = classifier->later_looks();
  std::ranges::copy(later, &looks_[1]);
  const auto all = static_cast<std::uint8_t>(1 + later.size());
  look_counts_ = {static_cast<std::uint8_t>(all - std::ranges::count_if(later, reads_rhythm)), all};
}

std::span<const Outcome> Pipeline::process(std::span<const Frame> frames) {
  const std::span outcomes(outcomes_.data(), frames.size());
  for (std::size_t i = 0; i < frames.size(); ++i)
    outcomes[i].skip = parse(frames[i], outcomes[i].packet);
  process_parsed(frames, outcomes);
  return outcomes;
}

void Pipeline::process_parsed(std::span<const Frame> frames, std::span<Outcome> outcomes) {
  if (frames.empty()) return;
  now_ = frames.back().clock;
  if (options_.grow) make_room_for_burst();
  std::array<Probe, kMaxBurst> probes;
  for (Lane lane : look_up(outcomes, probes)) {
    for (; lane != 0; lane &= lane - 1) {
      const int i = std::countr_zero(lane);
      track(frames[i], probes[i], outcomes[i]);
    }
  }
  std::uint64_t bytes = 0;
  for (const Frame& frame : frames) bytes += frame.wire_length;
  counters_.bytes += bytes;
  counters_.packets += frames.size();
}

// Sorts the burst by the protocol and state of each packet's flow. Similar packets take the same
// branches, which the processor then predicts. A flow's packets stay in order.
inline Pipeline::Lanes Pipeline::look_up(std::span<const Outcome> outcomes,
                                         std::span<Probe> probes) {
  // Each stage asks for the memory that the next will need.
  const std::size_t count = outcomes.size();
  ended_since_look_up_ = false;
  Lane tracked = 0;
  for (std::size_t i = 0; i < count; ++i) {
    table_.aim(probes[i], outcomes[i].packet.key);
    table_.prefetch_bucket(probes[i].hash);
    if (const auto skip = outcomes[i].skip) [[unlikely]] {
      ++counters_.skipped[index_of(*skip)];
    } else {
      tracked |= Lane{1} << i;
    }
  }
  for (std::size_t i = 0; i < count; ++i) table_.guess(probes[i]);
  Lane udp = 0;
  Lane fresh = 0;
  Lane pending = 0;
  for (std::size_t i = 0; i < count; ++i) {
    Probe& probe = probes[i];
    table_.confirm(probe);
    udp |= Lane{probe.tail.protocol == Protocol::kUdp} << i;
    fresh |= Lane{probe.absent} << i;
    pending |= Lane{table_[probe.slot].pending()} << i;
  }
  const Lane tcp = tracked & ~udp;
  const Lane judged = ~(fresh | pending);
  udp &= tracked;
  pending &= ~fresh;
  for (Lane left = pending; left != 0; left &= left - 1)
    prefetch_opening(probes[std::countr_zero(left)].slot);
  for (Lane left = may_resume(Protocol::kUdp) ? udp & fresh : 0; left != 0; left &= left - 1)
    memory_->prefetch(outcomes[std::countr_zero(left)].packet.key);
  return {tcp & judged, udp & judged, udp & pending, tcp & pending, tcp & fresh, udp & fresh};
}

// Without a branch, which would often be mispredicted: a judged flow fetches those of slot 0.
inline void Pipeline::prefetch_opening(FlowSlot slot) const {
  const std::uint32_t if_pending = -std::uint32_t{table_[slot].pending()};
  openings_.prefetch(table_[slot].opening & if_pending);
  table_.prefetch_remainder(slot & if_pending);
}

void Pipeline::make_room_for_burst() {
  const auto enlarge = [](auto& store) {
    constexpr auto kBurst = static_cast<std::uint32_t>(kMaxBurst);
    if (store.room() >= kBurst) return;
    if (store.capacity() > INT32_MAX) throw std::length_error("more than two billion live flows");
    store.grow(std::max(2 * store.capacity(), store.size() + kBurst));
  };
  enlarge(table_);
  enlarge(openings_);
}

[[gnu::always_inline]] inline void Pipeline::track(const Frame& frame, const Probe& probe,
                                                   Outcome& outcome) {
  const Packet& packet = outcome.packet;
  FlowSlot slot = current_flow(frame, packet, probe);
  if (slot == kNoSlot) {
    slot = begin_flow(frame, packet, probe);
    if (slot == kNoSlot) [[unlikely]] {
      outcome.skip = Skip::kTableFull;
      ++counters_.skipped[index_of(Skip::kTableFull)];
      return;
    }
  }

  FlowEntry& flow = table_[slot];
  if (packet.vlan != flow.vlan) [[unlikely]]
    retag(flow, packet.vlan);
  if (flow.watched && overdue(flow, frame.clock)) take_looks(slot, frame.clock, /*over=*/false);
  outcome.direction = flow.direction_of(packet);
  outcome.extra_packets = 0;
  if (may_be_merged(frame, packet)) [[unlikely]] {
    advance_by_segments(slot, frame, outcome);
  } else {
    advance(slot, frame, packet, outcome.direction);
  }
  outcome.verdict = flow.verdict();
  outcome.slot = slot;
  outcome.model = flow.model();
  outcome.vlan = flow.vlan;
}

[[gnu::always_inline]] inline void Pipeline::advance(FlowSlot slot, const Frame& frame,
                                                     const Packet& packet, Direction direction) {
  FlowEntry& flow = table_[slot];
  table_.count(slot, direction, frame.wire_length);
  flow.last = std::max(Time{flow.last}, Time{frame.time});
  if (packet.key.protocol == Protocol::kTcp) flow.tcp.follow(packet, direction);
  flow.expires = frame.clock + timeout_of(flow);
  if (flow.watched) watch(slot, frame, packet, direction);
}

// Rebuilds the wire's packets for as long as a window or a sample may want them, and counts the
// rest.
[[gnu::noinline]] void Pipeline::advance_by_segments(FlowSlot slot, const Frame& frame,
                                                     Outcome& outcome) {
  const Packet& whole = outcome.packet;
  const std::uint32_t size = segment_size_of(frame, whole, table_.remainder(slot).mtu);
  if (size == 0) return advance(slot, frame, whole, outcome.direction);
  outcome.extra_packets = (whole.payload_size - 1) / size;
  counters_.packets += outcome.extra_packets;
  counters_.bytes += outcome.extra_bytes();

  const auto advance_by = [&](std::uint32_t index) {
    const std::size_t wanted = table_[slot].sampled ? segment_bytes_.size() : whole.payload_offset;
    const Frame segment =
        cut_segment(frame, whole, index * size, size, std::span(segment_bytes_).first(wanted));
    if (Packet packet{}; !parse(segment, packet)) advance(slot, segment, packet, outcome.direction);
  };
  const std::uint32_t last = outcome.extra_packets;
  std::uint32_t done = 0;
  while (done < last && done < kSampledPackets && table_[slot].watched) advance_by(done++);
  table_.count(slot, outcome.direction, (last - done) * (whole.payload_offset + size), last - done);
  advance_by(last);
}

inline void Pipeline::retag(FlowEntry& flow, std::uint16_t vlan) const {
  if (exemptions_ != nullptr && exemptions_->cover_vlan(vlan) &&
      !exemptions_->cover_vlan(flow.vlan))
    flow.vlan = vlan;
}

// A flow past its timeout is over whether or not the sweep has reached it.
[[gnu::always_inline]] inline FlowSlot Pipeline::current_flow(const Frame& frame,
                                                              const Packet& packet,
                                                              const Probe& probe) {
  // An earlier packet of the burst may have begun or ended the flow.
  const FlowSlot slot = probe.absent || ended_since_look_up_ ? table_.find(probe) : probe.slot;
  if (slot == kNoSlot) return kNoSlot;
  FlowEntry& flow = table_[slot];
  if (frame.clock > flow.expires) [[unlikely]] {
    end_flow(slot, closed_or(EndReason::kTimeout, flow));
    return kNoSlot;
  }
  if (packet.flags.syn() && flow.tcp.superseded_by(packet, table_.remainder(slot).client_isn))
      [[unlikely]] {
    end_flow(slot, closed_or(EndReason::kReused, flow));
    return kNoSlot;
  }
  return slot;
}

FlowSlot Pipeline::begin_flow(const Frame& frame, const Packet& packet, const Probe& probe) {
  const bool may_recall = may_resume(packet.key.protocol) && !packet.flags.syn();
  recalled_ = may_recall ? memory_->recall(packet.key, frame.clock) : std::nullopt;
  const bool from_start =
      !recalled_ && (packet.key.protocol == Protocol::kUdp || packet.flags.syn());
  if (from_start && openings_.room() == 0) [[unlikely]]
    free_an_opening();
  if (table_.room() == 0) [[unlikely]] {
    const FlowSlot victim = draw_victim(table_.capacity(), [](FlowSlot slot) { return slot; });
    // A mid-stream flow never gets a class, so it may not evict a flow that has one or awaits one.
    if (!from_start && !recalled_ && !has_nothing_to_lose(table_[victim])) return kNoSlot;
    evict(victim);
  }

  const FlowSlot slot = table_.insert(probe);
  FlowEntry& flow = table_[slot];
  flow.last = frame.time;
  table_.remainder(slot).set_start(frame.time);
  table_.remainder(slot).client_isn = TcpState::client_isn_of(packet);
  flow.tcp.begin(packet);
  flow.vlan = packet.vlan;
  flow.tunnel = packet.tunnel;
  flow.client_side = client_side_of(packet);
  flow.opening = kNoOpening;
  flow.watched = true;
  // The hash is secret, so no sender can steer clear of the sample.
  flow.sampled = options_.sample_one_in != 0 && from_start &&
                 (probe.hash + counters_.flows_begun) % options_.sample_one_in == 0;
  if (from_start) {
    flow.opening = openings_.take();
    openings_[flow.opening].begin(slot, packet.key.protocol);
    table_.remainder(slot).mtu = kNoMtu;
    if (shadow_ != nullptr) shadow_->reserve(slot);
  } else if (recalled_) {
    flow.tcp.resume();
    flow.client_side = recalled_->client_side;
    flow.vlan = recalled_->vlan;
  }
  ++counters_.flows_begun;
  return slot;
}

[[gnu::flatten]] void Pipeline::watch(FlowSlot slot, const Frame& frame, const Packet& packet,
                                      Direction direction) {
  FlowEntry& flow = table_[slot];
  const bool sampling = flow.sampled && flow.packets[0] + flow.packets[1] <= kSampledPackets;
  if (sampling) [[unlikely]]
    sample(slot, frame, packet, direction);
  if (flow.pending()) {
    record(slot, packet, direction, frame.clock);
  } else if (Opening* trial = trial_of(slot)) {
    add_packet(*trial, flow, packet, direction, frame.clock);
  }
  if (!flow.pending()) flow.watched = continue_trial(slot, frame.clock) || sampling;
}

[[gnu::noinline]] void Pipeline::sample(FlowSlot slot, Frame frame, const Packet& packet,
                                        Direction direction) {
  const Flow flow = table_.flow(slot);
  if (flow.packets() > kWholeSampledPackets) {
    const std::size_t payload = packet.key.protocol == Protocol::kUdp ? kSampledDatagramBytes : 0;
    frame.bytes = frame.bytes.first(std::min(frame.bytes.size(), packet.payload_offset + payload));
  }
  sink_.on_sample(flow, frame, direction);
}

inline void Pipeline::record(FlowSlot slot, const Packet& packet, Direction direction,
                             Instant now) {
  const FlowEntry& flow = table_[slot];
  if (flow.opening == kNoOpening) {
    announce(slot, recalled_ ? recalled_->verdict() : Verdict{.reason = Reason::kMidStream});
    return;
  }
  if (packet.flags.syn()) {
    std::uint16_t& mtu = table_.remainder(slot).mtu;
    mtu = std::min(mtu, packet.mtu);
  }
  Opening& opening = openings_[flow.opening];
  add_packet(opening, flow, packet, direction, now);
  if (classifier_ != nullptr && opening.ready_for(window_kind_, looks_[next_look(opening)], now))
    take_looks(slot, now, /*over=*/false);
}

inline std::size_t Pipeline::next_look(const Opening& opening) const {
  return opening.progress().classifier == classifiers_used_ ? opening.progress().looks : 0;
}

inline bool Pipeline::overdue(const FlowEntry& flow, Instant now) const {
  if (classifier_ == nullptr || !flow.pending() || flow.opening == kNoOpening) return false;
  const Opening& opening = openings_[flow.opening];
  return opening.overdue(window_kind_, looks_[next_look(opening)], now);
}

// Takes the look that is due, and any later one that is ready too or that a flow which is `over`
// has shown something for. Gives the verdict unless a look is still to come.
[[gnu::noinline]] void Pipeline::take_looks(FlowSlot slot, Instant now, bool over) {
  const FlowEntry& flow = table_[slot];
  Opening& opening = openings_[flow.opening];
  if (classifier_ == nullptr) {
    const auto reason = obstacle(opening.observe({}));
    return announce(slot, {.reason = reason.value_or(Reason::kNoMatch)});
  }
  std::size_t look = next_look(opening);
  Finding finding{opening.progress().verdict, /*conclusive=*/false};
  if (look == 0)
    finding = verdicts_.first_look(opening.observe({window_kind_, looks_[look++]}), *classifier_);
  for (; !finding.conclusive && look < look_counts_[flow.key.protocol == Protocol::kUdp]; ++look) {
    if (!over && !opening.ready_for(window_kind_, looks_[look], now)) {
      opening.progress() = {classifiers_used_, static_cast<std::uint8_t>(look), finding.verdict};
      return;
    }
    if (const auto verdict = classifier_->later_look(looks_[look], opening.trace(window_kind_)))
      finding.add(*verdict);
  }
  announce(slot, finding.verdict);
}

[[gnu::noinline]] void Pipeline::announce(FlowSlot slot, Verdict verdict) {
  FlowEntry& flow = table_[slot];
  const std::uint32_t opening = flow.opening;
  flow.reason = verdict.reason;
  flow.large = verdict.large;
  const bool recalled = opening == kNoOpening && verdict.judged();
  flow.judgement = FlowEntry::Judgement{verdict.class_id, recalled ? recalled_->model : model_,
                                        recalled, recalled};
  table_.remainder(slot).score = verdict.score;
  table_.remainder(slot).set_look(verdict.look);
  sink_.on_verdict(slot, table_.flow(slot), opening == kNoOpening ? nullptr : &openings_[opening]);
  if (opening == kNoOpening) return;
  if (shadow_ != nullptr) begin_trial(slot, openings_[opening]);
  openings_.give_back(opening);
}

void Pipeline::begin_trial(FlowSlot slot, const Opening& opening) {
  Opening* trial = shadow_->find(slot);
  const Reason reason = table_[slot].reason;
  if (trial == nullptr || reason == Reason::kEvicted || reason == Reason::kMidStream) {
    end_trial(slot, nullptr);
  } else {
    *trial = opening;
  }
}

// Null unless the flow has its verdict and is still recorded for the shadow.
inline Opening* Pipeline::trial_of(FlowSlot slot) const {
  return shadow_ == nullptr || table_[slot].pending() ? nullptr : shadow_->find(slot);
}

// Says whether the shadow's looks need more of the flow.
inline bool Pipeline::continue_trial(FlowSlot slot, Instant now) {
  const Opening* trial = trial_of(slot);
  if (trial == nullptr) return false;
  if (!bypassed_ && !shadow_->looks().ready_in(*trial, now)) return true;
  end_trial(slot, bypassed_ ? nullptr : trial);
  return false;
}

[[gnu::noinline]] void Pipeline::end_trial(FlowSlot slot, const Opening* opening) {
  sink_.on_trial(table_.flow(slot), opening);
  shadow_->release(slot);
}

void Pipeline::end_flow(FlowSlot slot, EndReason reason) {
  const FlowEntry& flow = table_[slot];
  // No flow resumes after the end of a capture. And a verdict on a window that shutdown cut short
  // must not be applied to the rest of the flow after a restart.
  const bool memorable = reason != EndReason::kShutdown || !(options_.grow || flow.pending());
  const bool cut_short = cuts_short(reason, flow);
  if (flow.pending() && cut_short) {
    announce(slot, {.reason = Reason::kEvicted});
  } else if (flow.pending()) {
    take_looks(slot, now_, /*over=*/true);
  }
  if (const Opening* trial = trial_of(slot))
    end_trial(slot, cut_short && !shadow_->looks().ready_in(*trial, now_) ? nullptr : trial);
  if (memorable) update_memory(slot, reason == EndReason::kClosed || reason == EndReason::kReused);
  ++counters_.flows_ended[index_of(reason)];
  const Flow ended = table_.flow(slot);
  counters_.one_way_flows += ended.one_way();
  sink_.on_end(slot, ended, reason);
  table_.erase(slot);
  ended_since_look_up_ = true;
}

// In a capture, UDP that is silent for its timeout has ended. Live, it may have been out of sight.
inline bool Pipeline::may_resume(Protocol protocol) const {
  return memory_ != nullptr && (protocol == Protocol::kTcp || !options_.grow);
}

void Pipeline::update_memory(FlowSlot slot, bool over) {
  FlowEntry& flow = table_[slot];
  if (!may_resume(flow.key.protocol)) return;
  if (!flow.verdict().judged()) {
    // A new connection must not inherit the verdict of an older one on its ports.
    if (flow.reason == Reason::kNoPayload && flow.tcp.established() && !over)
      memory_->forget(table_.key(slot));
    return;
  }
  // An old model's verdict is not renewed, or a stream on fixed ports would never be judged again.
  if (flow.key.protocol == Protocol::kUdp && flow.judgement.recalled && flow.model() != model_)
    return;
  // A few datagrams are a finished exchange. The next one on these ports is judged afresh.
  const bool brief = flow.key.protocol == Protocol::kUdp && !flow.judgement.recalled &&
                     std::uint64_t{flow.packets[0]} + flow.packets[1] < looks_[0];
  if (!over && !brief) {
    memory_->remember(table_.flow(slot), last_packet_of(flow), timeout_of(flow), now_);
  } else if (flow.judgement.remembered) {
    memory_->forget(table_.key(slot));
  }
  flow.judgement.remembered = !over && !brief;
}

inline Duration Pipeline::timeout_of(const FlowEntry& flow) const {
  const unsigned phase = flow.tcp.closed() ? 3 : 1 + unsigned{flow.tcp.established()};
  return timeouts_[flow.key.protocol == Protocol::kTcp ? phase : 0];
}

bool Pipeline::expire(Instant now, std::size_t budget) {
  if (sweep_hand_ == 0) {
    if (now < next_sweep_) return false;
    next_sweep_ = now + options_.sweep_period;
    ++sweeps_;
  }
  now_ = now;
  const auto end =
      static_cast<FlowSlot>(std::min<std::size_t>(table_.slot_end() - sweep_hand_, budget)) +
      sweep_hand_;
  for (FlowSlot slot = sweep_hand_; slot < end; ++slot) {
    prefetch_end(slot + kSweepLookahead, now);
    const FlowEntry& flow = table_[slot];
    if (!flow.live()) continue;
    if (bypassed_ && flow.pending()) announce(slot, {.reason = Reason::kMidStream});
    if (now > flow.expires) {
      end_flow(slot, closed_or(EndReason::kTimeout, flow));
    } else if (overdue(flow, now)) {
      take_looks(slot, now, /*over=*/false);
    } else if (!options_.grow && !flow.pending()) {
      // A crash gives no notice, so the memory keeps up with the flows that are live.
      const bool closed = flow.tcp.closed();
      if (flow.judgement.remembered == closed || (slot + sweeps_) % kSweepsBetweenReminders == 0)
        update_memory(slot, closed);
    }
    if (flow.watched) continue_trial(slot, now);
  }
  sweep_hand_ = end == table_.slot_end() ? 0 : end;
  return sweep_hand_ != 0;
}

void Pipeline::flush() {
  for (FlowSlot slot = 0; slot < table_.slot_end(); ++slot) {
    prefetch_end(slot + kSweepLookahead, Instant::max());
    const FlowEntry& flow = table_[slot];
    if (flow.live()) end_flow(slot, closed_or(EndReason::kShutdown, flow));
  }
}

// Fetches what the sweep will touch: a pending flow's deadline, and all of one that is due to end.
inline void Pipeline::prefetch_end(FlowSlot slot, Instant now) const {
  if (slot >= table_.slot_end()) return;
  const FlowEntry& flow = table_[slot];
  if (!flow.live()) return;
  prefetch_opening(slot);
  if (now <= flow.expires) return;
  table_.prefetch_bucket(table_.hash_at(slot));
  table_.prefetch_remainder(slot);
}

// Picks among random flows: `slot_at` gives a live one for each number below `places`. Neighbours
// began together, so they would be a poor sample.
FlowSlot Pipeline::draw_victim(std::uint32_t places, auto slot_at) {
  std::array<FlowSlot, kEvictionSample> slots;
  for (FlowSlot& slot : slots) {
    ++draws_;
    const std::uint64_t random = XXH3_64bits_withSeed(&draws_, sizeof draws_, options_.hash_seed);
    slot = slot_at(static_cast<std::uint32_t>((random >> 32) * places >> 32));
  }
  std::array<EvictionCandidate, kEvictionSample> sample;
  std::ranges::transform(slots, sample.begin(), [&](FlowSlot slot) {
    return EvictionCandidate{&table_[slot], now_ - last_packet_of(table_[slot])};
  });
  return slots[choose_victim(sample)];
}

// A connection that is past its first look keeps its entry, since it would only come back as a
// second flow. UDP does not: it begins afresh, and its rhythm may yet name it.
void Pipeline::free_an_opening() {
  const FlowSlot victim =
      draw_victim(openings_.capacity(), [&](auto place) { return openings_[place].owner(); });
  const Opening& opening = openings_[table_[victim].opening];
  if (opening.protocol() == Protocol::kTcp && next_look(opening) > 0) {
    announce(victim, {.reason = Reason::kEvicted});
  } else {
    evict(victim);
  }
}

void Pipeline::evict(FlowSlot slot) {
  end_flow(slot, closed_or(EndReason::kEvicted, table_[slot]));
}

}  // namespace flowsieve
