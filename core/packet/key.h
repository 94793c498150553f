#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/named.h"

namespace flowsieve {

enum class Protocol : std::uint8_t { kTcp = 6, kUdp = 17 };

inline constexpr std::array kProtocols{Named{Protocol::kTcp, "TCP", ""},
                                       Named{Protocol::kUdp, "UDP", ""}};

constexpr std::string_view name_of(Protocol protocol) {
  return kProtocols[protocol == Protocol::kTcp ? 0 : 1].name;
}

// Network byte order. An IPv4 address is held in its IPv4-mapped form, ::ffff:a.b.c.d.
struct Address {
  static constexpr std::array<std::uint8_t, 12> kIpv4Prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 255, 255};

  std::array<std::uint8_t, 16> bytes;

  bool is_ipv4() const {
    return std::memcmp(bytes.data(), kIpv4Prefix.data(), kIpv4Prefix.size()) == 0;
  }
  friend bool operator==(const Address&, const Address&) = default;
};

// Names a flow. Side 0 is the smaller (address, port), so both directions have the same key.
struct alignas(8) FlowKey {
  std::array<Address, 2> addresses;
  std::array<std::uint16_t, 2> ports;
  std::uint32_t network : 24;  // VXLAN or Geneve network; 0 outside of one
  Protocol protocol : 8;

  bool is_ipv4() const { return addresses[0].is_ipv4() && addresses[1].is_ipv4(); }

  std::uint64_t hash(std::uint64_t seed) const {
    return XXH3_64bits_withSeed(this, sizeof *this, seed);
  }
  friend bool operator==(const FlowKey& a, const FlowKey& b) {
    return std::memcmp(&a, &b, sizeof a) == 0;
  }
};

static_assert(sizeof(FlowKey) == 40, "keys are hashed and compared as bytes: no padding");

}  // namespace flowsieve
