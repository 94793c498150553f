#include "core/flow/opening.h"

#include <algorithm>
#include <new>

namespace flowsieve {
namespace {

// After this many more packets, a missing segment counts as lost by the capture and not as late.
constexpr std::uint8_t kPatience = 8;

// No sender gets this far ahead within a flow's first packets.
constexpr std::uint32_t kOpeningSequenceSpace = 1U << 24;

std::uint16_t size_of(const Packet& packet) {
  return static_cast<std::uint16_t>(std::min<std::uint32_t>(packet.payload_size, UINT16_MAX));
}

PacketKind kind_of(const Packet& packet) {
  if (packet.flags.rst()) return PacketKind::kRst;
  constexpr std::array kKinds{PacketKind::kAck, PacketKind::kData, PacketKind::kFin,
                              PacketKind::kFin};
  return kKinds[2 * unsigned{packet.flags.fin()} + unsigned{packet.payload_size > 0}];
}

}  // namespace

void Opening::begin(FlowSlot owner, Protocol protocol) {
  deadline_ = rhythm_deadline_ = Instant::max();
  progress_ = {};
  owner_ = owner;
  first_seq_ = next_seq_ = {};
  protocol_ = protocol;
  phase_ = Phase::kOpen;
  syns_ = heard_ = unsized_ = window_scale_ = disorder_ = data_in_time_ = rhythm_length_ = 0;
  if (protocol == Protocol::kTcp) {
    (new (&window_) Window)->clear();
  } else {
    (new (&datagrams_) DatagramList)->clear();
  }
}

void Opening::record(const Packet& packet, Direction direction, Instant now) {
  if (phase_ != Phase::kOpen) [[unlikely]] {
    if (phase_ == Phase::kClosed || packet.payload_size > 0 || packet.flags.fin()) return;
    phase_ = Phase::kClosed;
  }
  heard_ |= 1U << index_of(direction);
  if (protocol_ == Protocol::kTcp) {
    record_segment(packet, direction);
  } else {
    record_datagram(packet, direction, now);
  }
  const auto data_count = static_cast<std::uint8_t>(size(WindowKind::kData));
  const std::array deadlines{deadline_, now + kDataDeadline};  // picked without a branch
  deadline_ = deadlines[unsigned{data_count > 0} & unsigned{data_in_time_ == 0}];
  if (now <= deadline_) data_in_time_ = data_count;
}

void Opening::close(const Packet& last) {
  if (phase_ == Phase::kOpen && settled({WindowKind::kData, kMaxWindowLength}))
    phase_ = last.flags.fin() ? Phase::kLastAck : Phase::kClosed;
}

void Opening::record_datagram(const Packet& packet, Direction direction, Instant now) {
  if (!datagrams_.add(packet, direction, now) || now > rhythm_deadline_) return;
  ++rhythm_length_;
  const Instant first_payload = std::min(now, deadline_ - kDataDeadline);
  rhythm_deadline_ = std::min(now + kDataDeadline, first_payload + kRhythmDeadline);
}

// Half of a handshake that went missing, or is still to come, is inferred from what answers it.
void Opening::follow_handshake(const Packet& packet, Direction direction) {
  const bool to_server = direction == Direction::kToServer;
  if (packet.flags.syn()) {
    if (to_server && packet.flags.opens()) window_scale_ = packet.window_scale;
    if (syns_ == 0 && !to_server) record_syn(Direction::kToServer, packet.ack - 1, 0);
    if (syns_ == index_of(direction)) record_syn(direction, packet.seq, size_of(packet));
  } else if (!packet.flags.rst()) {
    record_syn(Direction::kToClient, (to_server ? packet.ack : packet.seq) - 1, 0);
  }
}

void Opening::record_segment(const Packet& packet, Direction direction) {
  if (packet.flags.syn() || syns_ < 2) follow_handshake(packet, direction);
  if (packet.flags.syn()) return;

  const PacketKind kind = kind_of(packet);
  const std::size_t side = index_of(direction);
  if (syns_ == 2 && packet.seq - first_seq_[side] >= kOpeningSequenceSpace) return;
  // What follows a reset's header is a diagnostic, not the application's data.
  const Segment segment{packet.seq, packet.ack,
                        kind == PacketKind::kRst ? std::uint16_t{0} : size_of(packet), direction,
                        kind};
  if (unsized_ != 0 && kind != PacketKind::kRst) [[unlikely]] {
    learn_end(direction, segment.seq);
    learn_end(opposite(direction), segment.ack);
  }
  const bool in_order = disorder_ == 0 && segment.seq == next_seq_[side] &&
                        kind != PacketKind::kRst &&
                        seq_distance(next_seq_[1 - side], segment.ack) <= 0;
  if (in_order) [[likely]] {
    next_seq_[side] = segment.end();
    if (!window_.wants(segment)) return;
    if (packet.fragmented) unsized_ |= 1U << side;
    const bool news = (kind != PacketKind::kAck) | window_.ends_with_what_it_acknowledges(segment);
    if (news || !window_.holds_copy_of(segment)) window_.append(segment);
    return;
  }
  if (!window_.holds_copy_of(segment)) window_.insert(segment);
  if (disorder_ < UINT8_MAX) ++disorder_;
}

// Later fragments have no ports and never get here, so a fragmented segment's size comes from the
// next sequence or acknowledgement number.
void Opening::learn_end(Direction direction, std::uint32_t end) {
  const std::size_t side = index_of(direction);
  if (!(unsized_ & 1U << side) || seq_distance(next_seq_[side], end) <= 0) return;
  window_.extend(direction, next_seq_[side], end);
  next_seq_[side] = end;
  unsized_ &= ~(1U << side);
}

void Opening::record_syn(Direction direction, std::uint32_t isn, std::uint16_t size) {
  const Segment syn{isn, first_seq_[index_of(opposite(direction))], size, direction,
                    PacketKind::kSyn};
  first_seq_[index_of(direction)] = isn + 1;
  next_seq_[index_of(direction)] = syn.end();
  ++syns_;
  window_.append(syn);
}

bool Opening::settled(WindowSpec spec) const {
  if (unsized_ != 0 && window_.size(spec.kind) <= spec.length) return false;
  return disorder_ == 0 || disorder_ > kPatience + 2 * spec.length || !window_.has_gap(spec);
}

Observation Opening::observe(WindowSpec spec) const {
  const bool one_way = protocol_ == Protocol::kTcp && heard_ != 3;
  Observation observation{.window_scale = window_scale_,
                          .protocol = protocol_,
                          .coverage = one_way ? Coverage::kOneWay : Coverage::kWhole};
  const bool of_data = spec.kind == WindowKind::kData;
  const std::size_t length = of_data ? std::min(spec.length, data_in_time_) : spec.length;
  const auto add_all = [&](const auto& packets, auto kind_of_packet) {
    for (const auto& packet : packets) {
      if (observation.count == length) break;
      if (of_data && packet.size == 0) continue;
      const std::size_t at = observation.count++;
      observation.sizes[at] = packet.direction == Direction::kToServer ? packet.size : -packet.size;
      observation.directions[at] = packet.direction;
      observation.kinds[at] = of_data ? PacketKind::kData : kind_of_packet(packet);
    }
  };
  if (protocol_ == Protocol::kTcp) {
    add_all(window_.segments(), [](const Segment& segment) { return segment.kind; });
  } else {
    add_all(datagrams_.datagrams(), [](Datagram /*any*/) { return PacketKind::kData; });
  }
  return observation;
}

Trace Opening::trace(WindowKind kind) const {
  Trace trace{observe({kind, kMaxWindowLength})};
  if (protocol_ == Protocol::kUdp) trace.datagrams = datagrams_.datagrams().first(rhythm_length_);
  return trace;
}

}  // namespace flowsieve
