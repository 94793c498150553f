// What a flow needs only until its verdict: its two windows. Both are always kept, so that a flow
// can be judged by a model that was loaded after it began.
#pragma once

#include <array>
#include <cstdint>

#include "core/flow/flow.h"
#include "core/flow/window.h"

namespace flowsieve {

class alignas(64) Opening {
 public:
  void begin(FlowSlot owner, Protocol protocol);
  void record(const Packet& packet, Direction direction, Instant now);

  // Whether the window is full and no late packet is worth waiting for.
  bool complete(WindowSpec spec) const {
    return window_.size(spec.kind) >= spec.length && settled(spec);
  }
  bool settled(WindowSpec spec) const;
  bool past_deadline(Instant now) const { return now > deadline_; }

  Observation observe(WindowSpec spec) const;

  FlowSlot owner() const { return owner_; }

 private:
  void follow_handshake(const Packet& packet, Direction direction);
  void record_segment(const Packet& packet, Direction direction);
  void record_datagram(const Packet& packet, Direction direction, Instant now);
  void learn_end(Direction direction, std::uint32_t end);
  void record_syn(Direction direction, std::uint32_t isn, std::uint16_t size);

  Instant deadline_;
  FlowSlot owner_;
  std::array<std::uint32_t, 2> first_seq_;  // by direction: the number after the SYN's
  std::array<std::uint32_t, 2> next_seq_;
  Protocol protocol_;
  std::uint8_t syns_;     // 1 once the client's is in the window, 2 with the server's
  std::uint8_t heard_;    // a bit for each direction
  std::uint8_t unsized_;  // likewise: its latest segment was fragmented, and its end is not known
  std::uint8_t window_scale_;
  std::uint8_t disorder_;      // packets since the first that was out of order, itself included
  std::uint8_t data_in_time_;  // data packets that came before the deadline
  Window window_;
};

static_assert(sizeof(Opening) == 256);

}  // namespace flowsieve
