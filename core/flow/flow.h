#pragma once

#include <array>
#include <cstdint>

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

// What is reported of a flow: plain data that an event can copy.
struct Flow {
  FlowKey key{};
  Time start;
  Time last;                       // never before `start`
  std::array<Traffic, 2> traffic;  // by direction
  Verdict verdict;
  ModelId model{};  // that gave the verdict
  std::uint16_t vlan = 0;
  Tunnel tunnel = Tunnel::kNone;
  std::uint8_t client_side = 0;  // which side of `key`
  bool sampled = false;          // drawn for the audit
  bool recalled = false;         // its verdict is from before a timeout, an eviction or a restart

  Endpoint client() const { return {key.addresses[client_side], key.ports[client_side]}; }
  Endpoint server() const { return {key.addresses[1 - client_side], key.ports[1 - client_side]}; }
  const Traffic& to_server() const { return traffic[index_of(Direction::kToServer)]; }
  const Traffic& to_client() const { return traffic[index_of(Direction::kToClient)]; }
  std::uint64_t packets() const { return to_server().packets + to_client().packets; }
  std::uint64_t bytes() const { return to_server().bytes + to_client().bytes; }
  bool one_way() const { return to_server().packets == 0 || to_client().packets == 0; }
};

// A flow's place in its table. It stays the same until the flow ends, and is then used again.
using FlowSlot = std::uint32_t;

}  // namespace flowsieve
