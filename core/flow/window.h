// A flow's first packets, each once and in the order in which they were sent.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/flow/observation.h"

namespace flowsieve {

// One packet of a window.
struct Segment {
  std::uint32_t seq;  // for UDP, the header fields that a copy would share
  std::uint32_t ack;  // for UDP, the arrival time in microseconds, wrapping
  std::uint16_t size;
  Direction direction;
  PacketKind kind;

  std::uint32_t end() const {
    return seq + size + (kind == PacketKind::kSyn || kind == PacketKind::kFin);
  }
  bool takes_sequence_space() const { return end() != seq; }
};

class Window {
 public:
  void clear() { count_ = 0; }

  // Adds a packet that is known to be new and in order. Past the greatest length it is dropped.
  void append(const Segment& segment) {
    if (count_ < kMaxWindowLength) segments_[count_++] = segment;
  }

  // Puts a late TCP segment where it belongs.
  void insert(Segment segment);

  bool holds_copy_of_segment(const Segment& segment) const;
  bool holds_copy_of_datagram(const Segment& datagram) const;

  // Whether data that belongs among the first `length` segments has yet to arrive. `expected` is
  // where each direction's data begins.
  bool has_gap(std::size_t length, std::array<std::uint32_t, 2> expected) const;

  std::span<const Segment> first(std::size_t length) const {
    return {segments_.data(), std::min<std::size_t>(length, count_)};
  }
  std::size_t size() const { return count_; }

 private:
  std::uint8_t count_;
  std::array<Segment, kMaxWindowLength> segments_;
};

}  // namespace flowsieve
