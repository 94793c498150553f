// A TCP flow's first packets, each once and in the order in which they were sent.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/flow/observation.h"

namespace flowsieve {

// One packet of a window.
struct Segment {
  std::uint32_t seq;
  std::uint32_t ack;
  std::uint16_t size;
  Direction direction;
  PacketKind kind;

  std::uint32_t end() const {
    return seq + size + (kind == PacketKind::kSyn || kind == PacketKind::kFin);
  }
  bool belongs_in(WindowKind window) const { return window == WindowKind::kPackets || size > 0; }
  bool takes_sequence_space() const { return end() != seq; }
};

// Holds both windows in one list: every packet until there are kMaxWindowLength, then data only.
class Window {
 public:
  void clear() { count_ = data_count_ = 0; }

  bool wants(const Segment& segment) const {
    return count_ < kMaxWindowLength ||
           (segment.size > 0 && data_count_ < kMaxWindowLength && count_ < kCapacity);
  }

  // Adds a packet that is known to be new and in order.
  void append(const Segment& segment) {
    if (!wants(segment)) return;
    segments_[count_++] = segment;
    data_count_ += segment.size > 0;
  }

  // Puts a late TCP segment where it belongs.
  void insert(Segment segment);

  // Lengthens the data segment that ends at `old_end`.
  void extend(Direction direction, std::uint32_t old_end, std::uint32_t end);

  // True if the bare ACK `segment` acknowledges the last packet held. It is then no duplicate,
  // which spares the search for a copy.
  bool ends_with_what_it_acknowledges(const Segment& segment) const {
    const Segment& last = segments_[count_ - 1];
    return (last.direction != segment.direction) & (last.kind != PacketKind::kAck) &
           (last.end() == segment.ack);
  }

  bool holds_copy_of(const Segment& segment) const;

  // Whether TCP data that belongs in this window has yet to arrive.
  bool has_gap(WindowSpec spec) const;

  std::size_t size(WindowKind kind) const {
    return kind == WindowKind::kPackets ? count_ : data_count_;
  }
  std::span<const Segment> segments() const { return {segments_.data(), count_}; }

 private:
  static constexpr std::size_t kCapacity = 2 * kMaxWindowLength;

  std::uint8_t count_;
  std::uint8_t data_count_;
  std::array<Segment, kCapacity> segments_;
};

}  // namespace flowsieve
