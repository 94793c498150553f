#pragma once

#include <array>
#include <cstdint>

#include "core/flow/tcp_state.h"
#include "core/flow/verdict.h"
#include "core/packet/packet.h"
#include "core/time.h"

namespace flowsieve {

enum class EndReason : std::uint8_t { kTimeout, kClosed, kReused, kEvicted, kShutdown };

inline constexpr std::array kEndReasons{
    Named{EndReason::kTimeout, "timeout", "Idle for too long"},
    Named{EndReason::kClosed, "closed", "TCP closed by FIN or RST"},
    Named{EndReason::kReused, "reused", "A new TCP connection took its ports"},
    Named{EndReason::kEvicted, "evicted", "Dropped from a full table"},
    Named{EndReason::kShutdown, "shutdown", "The input ended or the daemon stopped"},
};
static_assert(in_enum_order(kEndReasons));

constexpr std::string_view name_of(EndReason reason) { return kEndReasons[index_of(reason)].name; }

struct Traffic {
  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;  // whole frames
};

struct Endpoint {
  Address address;
  std::uint16_t port;

  friend bool operator==(const Endpoint&, const Endpoint&) = default;
};

// An entry of the flow table: two cache lines, and plain data that an event can copy.
struct Flow {
  FlowKey key{};
  Instant expires;
  Time start;
  Time last;                       // never before `start`
  std::array<Traffic, 2> traffic;  // by direction
  TcpState tcp;
  Verdict verdict;
  union {
    std::uint32_t opening = 0;  // its place in the pool, while the verdict is pending
    ModelId model;              // from then on, the model that gave it
  };
  std::uint16_t vlan = 0;
  Tunnel tunnel = Tunnel::kNone;
  std::uint8_t client_side : 1 = 0;  // which side of `key`
  bool live : 1 = false;

  Endpoint client() const { return {key.addresses[client_side], key.ports[client_side]}; }
  Endpoint server() const { return {key.addresses[1 - client_side], key.ports[1 - client_side]}; }
  const Traffic& to_server() const { return traffic[index_of(Direction::kToServer)]; }
  const Traffic& to_client() const { return traffic[index_of(Direction::kToClient)]; }
  std::uint64_t packets() const { return to_server().packets + to_client().packets; }
  std::uint64_t bytes() const { return to_server().bytes + to_client().bytes; }
  bool one_way() const { return to_server().packets == 0 || to_client().packets == 0; }
  Direction direction_of(const Packet& packet) const {
    return static_cast<Direction>(packet.sender ^ client_side);
  }
};

static_assert(sizeof(Flow) == 128);

// A flow's place in its table. It stays the same until the flow ends, and is then used again.
using FlowSlot = std::uint32_t;

}  // namespace flowsieve
