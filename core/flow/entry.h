// How the table stores a flow: one cache line with all that an IPv4 packet needs, a remainder that
// is read at a SYN and when the flow is reported, and an extension that most IPv4 flows never
// touch.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

#include "core/flow/flow.h"
#include "core/flow/tcp_state.h"

namespace flowsieve {

// All of an IPv4 key. An IPv6 key has the first twelve bytes of each address besides.
struct KeyTail {
  std::array<std::uint32_t, 2> addresses;
  std::array<std::uint16_t, 2> ports;
  std::uint32_t network : 24;
  Protocol protocol : 8;

  static KeyTail of(const FlowKey& key) {
    KeyTail tail;
    for (std::size_t side = 0; side < 2; ++side)
      std::memcpy(&tail.addresses[side], &key.addresses[side].bytes[12], 4);
    std::memcpy(&tail.ports, &key.ports, 8);  // with the two fields that follow in both
    return tail;
  }
};

struct FlowRemainder {
  std::uint64_t microseconds : 58;  // of the start, which is enough until the year 11000
  std::uint64_t look_code : 6;
  std::uint16_t client_isn;
  std::uint16_t mtu;  // the least that the handshake offered; 0 if that was not seen
  float score;

  Time start() const { return Time{Duration{static_cast<Duration::rep>(microseconds)}}; }
  void set_start(Time time) { microseconds = time.time_since_epoch().count(); }

  Look look() const {
    return reads_rhythm(look_code) ? (look_code - kMaxWindowLength) * kStretch : look_code;
  }
  void set_look(Look look) {
    look_code = reads_rhythm(look) ? kMaxWindowLength + look / kStretch : look;
  }
};

struct FlowExtension {
  std::array<std::array<std::uint8_t, 12>, 2> address_heads;  // of IPv6

  // By direction: how often the entry's counters have wrapped.
  struct Wraps {
    std::uint32_t packets : 8;
    std::uint32_t bytes : 24;
  };
  std::array<Wraps, 2> wraps;
};

struct FlowEntry {
  struct Judgement {
    ClassId class_id;
    ModelId model : kModelIdBits;
    bool recalled : 1;    // it came from the memory of verdicts
    bool remembered : 1;  // it has been put there
  };

  KeyTail key;  // zero in a free slot, and so equal to no packet's
  Instant expires;
  Time last;
  std::array<std::uint32_t, 2> packets;  // by direction
  std::array<std::uint32_t, 2> bytes;
  [[no_unique_address]] TcpState tcp;
  Reason reason : 3;
  bool watched : 1;  // its packets may still matter to a window or a sample
  bool large : 1;
  bool ipv6 : 1;
  bool wrapped : 1;  // until then, its extension's `wraps` mean nothing
  std::uint8_t client_side : 1;
  std::uint16_t vlan : 12;
  Tunnel tunnel : 3;
  bool sampled : 1;
  union {
    std::uint32_t opening;  // its place in the pool, while the verdict is pending
    Judgement judgement;    // from then on
  };

  bool live() const { return key.protocol != Protocol{}; }
  bool pending() const { return reason == Reason::kPending; }
  Direction direction_of(const Packet& packet) const {
    return static_cast<Direction>(packet.sender ^ client_side);
  }

  ModelId model() const { return pending() ? ModelId{} : judgement.model; }

  // The score and the look are in the remainder, and left out here.
  Verdict verdict() const {
    return {.class_id = pending() ? ClassId::kUnknown : judgement.class_id,
            .reason = reason,
            .large = large};
  }
};

static_assert(kReasons.size() <= 8 && kTunnels.size() <= 8, "each has three bits");
static_assert(sizeof(FlowEntry) == 64 && sizeof(FlowRemainder) == 16 &&
              sizeof(FlowExtension) == 32);

}  // namespace flowsieve
