// What a flow needs only until its verdict: its two windows. Both are always kept, so that a flow
// can be judged by a model that was loaded after it began.
//
// These hold after each `record`:
// - The window has each packet once, in the order in which the packets were sent. Retransmissions,
//   a mirror port's copies and reordering on the way change nothing in it.
// - A TCP window starts with the client's SYN and then the server's. One that was not seen is
//   inferred from the packet that answers it. `syns_` counts them, and `first_seq_` and `next_seq_`
//   mean something only for a side whose SYN is counted.
// - While `disorder_` is 0, every segment came in order and `next_seq_` is where each side goes on.
//   From the first that did not, `next_seq_` stands still and each segment is sorted in.
// - The deadline is set once, by the first payload. `data_in_time_` stops growing when it passes.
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

  // Whether the window is full and settled.
  bool complete(WindowSpec spec) const {
    return window_.size(spec.kind) >= spec.length && settled(spec);
  }
  // Whether no gap or fragment in the window is still worth waiting for.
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
  std::uint8_t heard_;    // a bit for each direction that has sent a packet
  std::uint8_t unsized_;  // and for each whose last segment was fragmented, so its size is unknown
  std::uint8_t window_scale_;
  std::uint8_t disorder_;      // packets since the first that was out of order, itself included
  std::uint8_t data_in_time_;  // data packets that came before the deadline
  Window window_;
};

static_assert(sizeof(Opening) == 256);

}  // namespace flowsieve
