// What a flow needs only until its verdict: its two windows and, for UDP, its rhythm. All are
// always kept, so that a flow can be judged by a model that was loaded after it began.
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
//   Each datagram moves the rhythm's deadline, until that passes too and `rhythm_length_` stops.
// - Once it is closed, it takes only the ACK of the last FIN. So a flow's row in a table has no
//   more than its looks read.
#pragma once

#include <array>
#include <cstdint>

#include "core/flow/datagram_list.h"
#include "core/flow/flow.h"
#include "core/flow/window.h"

namespace flowsieve {

class alignas(64) Opening {
 public:
  void begin(FlowSlot owner, Protocol protocol);
  void record(const Packet& packet, Direction direction, Instant now);

  // After each packet of a connection that has ended. It has no effect while a segment may still be
  // on its way.
  void close(const Packet& last);

  // Whether all that the look reads has come, or no more can.
  bool ready_for(WindowKind kind, Look look, Instant now) const {
    if (phase_ >= (kind == WindowKind::kData ? Phase::kLastAck : Phase::kClosed)) return true;
    if (reads_rhythm(look)) return rhythm_length_ >= look || overdue(kind, look, now);
    return (size(kind) >= look && settled({kind, look})) || overdue(kind, look, now);
  }
  bool overdue(WindowKind kind, Look look, Instant now) const {
    if (reads_rhythm(look)) return now > rhythm_deadline_;
    return kind == WindowKind::kData && now > deadline_;
  }

  Observation observe(WindowSpec spec) const;

  // With the longest window of that kind. It refers to this opening.
  Trace trace(WindowKind kind) const;

  // Where its pipeline has got to with the flow.
  struct Progress {
    std::uint16_t classifier;  // which of the pipeline's the rest is of
    std::uint8_t looks;        // how many have been taken, none of them conclusive
    Verdict verdict;
  };
  Progress& progress() { return progress_; }
  const Progress& progress() const { return progress_; }

  FlowSlot owner() const { return owner_; }
  Protocol protocol() const { return protocol_; }

 private:
  enum class Phase : std::uint8_t { kOpen, kLastAck, kClosed };

  std::size_t size(WindowKind kind) const {
    return protocol_ == Protocol::kTcp ? window_.size(kind) : datagrams_.size(kind);
  }

  // Whether no gap or fragment in the window is still worth waiting for.
  bool settled(WindowSpec spec) const;

  void follow_handshake(const Packet& packet, Direction direction);
  void record_segment(const Packet& packet, Direction direction);
  void record_datagram(const Packet& packet, Direction direction, Instant now);
  void learn_end(Direction direction, std::uint32_t end);
  void record_syn(Direction direction, std::uint32_t isn, std::uint16_t size);

  Instant deadline_;
  Instant rhythm_deadline_;
  Progress progress_;
  FlowSlot owner_;
  std::array<std::uint32_t, 2> first_seq_;  // by direction: the number after the SYN's
  std::array<std::uint32_t, 2> next_seq_;
  Protocol protocol_;
  Phase phase_ : 4;
  std::uint8_t syns_ : 4;  // 1 once the client's is in the window, 2 with the server's
  std::uint8_t heard_;     // a bit for each direction that has sent a packet
  std::uint8_t unsized_;   // and for each whose last segment was fragmented, so its size is unknown
  std::uint8_t window_scale_;
  std::uint8_t disorder_;      // packets since the first that was out of order, itself included
  std::uint8_t data_in_time_;  // data packets that came before the deadline
  std::uint8_t rhythm_length_;
  union {
    Window window_;           // of TCP
    DatagramList datagrams_;  // of UDP
  };
};

static_assert(sizeof(Opening) == 512);

}  // namespace flowsieve
