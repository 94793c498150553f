// The headers between a link and an IP header, or between two IP headers. Each function reads one
// header at the cursor and says what follows it.
#pragma once

#include <cstdint>
#include <optional>

#include "core/packet/cursor.h"
#include "core/packet/frame.h"
#include "core/packet/packet.h"

namespace flowsieve {

// The kind of a header, by its EtherType. Values below 0x600 are lengths on the wire, so the few
// kinds that have no EtherType live there.
enum class Layer : std::uint16_t {
  kOther = 0,
  kCutShort = 1,
  kAnyIp = 2,
  kIpv4 = 0x0800,
  kErspan3 = 0x22eb,
  kEthernet = 0x6558,
  kVlan = 0x8100,
  kIpv6 = 0x86dd,
  kPpp = 0x880b,
  kMpls = 0x8847,
  kMplsMulticast = 0x8848,
  kPppoe = 0x8864,
  kServiceVlan = 0x88a8,
  kErspan2 = 0x88be,
  kFabricPath = 0x8903,
  kCiscoMetadata = 0x8909,
  kOldServiceVlan = 0x9100,
};

constexpr Layer layer_of(std::uint16_t ether_type) {
  return ether_type < 0x600 ? Layer::kOther : Layer{ether_type};
}

struct TunnelEntry {
  Tunnel tunnel;
  Layer inner;
  std::uint32_t network = 0;
};

Layer read_link(Link link, Cursor& cursor);

// Any layer but IP, Ethernet and VLAN tags, which the parser reads itself.
Layer read_shim(Layer layer, Cursor& cursor);

std::optional<TunnelEntry> read_gre(Cursor& cursor);

inline constexpr std::uint16_t kGtpPort = 2152;
inline constexpr std::uint16_t kVxlanPort = 4789;
inline constexpr std::uint16_t kGenevePort = 6081;

constexpr bool is_tunnel_port(std::uint16_t port) {
  return port == kVxlanPort || port == kGenevePort || port == kGtpPort;
}

// The cursor is just past the UDP header. Any client may draw one of these ports, and its server
// then sends to it: so the header must be right too.
std::optional<TunnelEntry> read_udp_tunnel(std::uint16_t destination_port, std::size_t payload_size,
                                           Cursor& cursor);

}  // namespace flowsieve
