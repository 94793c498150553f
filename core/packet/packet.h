#pragma once

#include <array>
#include <cstdint>

#include "core/named.h"
#include "core/packet/key.h"

namespace flowsieve {

inline constexpr std::uint16_t kEthernetMtu = 1500;
inline constexpr std::uint16_t kNoMtu = UINT16_MAX;

// Why a frame belongs to no flow. Policy reaches none of these but a later fragment.
enum class Skip : std::uint8_t {
  kNotIp,
  kOtherProtocol,
  kLaterFragment,
  kTruncated,
  kMalformed,
  kTooDeep,
  kTableFull,
};

inline constexpr std::array kSkips{
    Named{Skip::kNotIp, "not-ip", "Neither IPv4 nor IPv6, such as ARP"},
    Named{Skip::kOtherProtocol, "other-protocol", "Neither TCP nor UDP, such as ICMP"},
    Named{Skip::kLaterFragment, "later-fragment", "A fragment without a transport header"},
    Named{Skip::kTruncated, "truncated", "The frame ends inside a header"},
    Named{Skip::kMalformed, "malformed", "A header contradicts itself"},
    Named{Skip::kTooDeep, "too-deep", "More nested headers than the parser follows"},
    Named{Skip::kTableFull, "table-full", "No room to track the flow"},
};
static_assert(in_enum_order(kSkips));

enum class Tunnel : std::uint8_t { kNone, kIpInIp, kGre, kErspan, kVxlan, kGeneve, kGtpU };

inline constexpr std::array kTunnels{
    Named{Tunnel::kNone, "", "Not in a tunnel"},
    Named{Tunnel::kIpInIp, "ipip", "IPv4 or IPv6 in either"},
    Named{Tunnel::kGre, "gre", "Generic routing encapsulation"},
    Named{Tunnel::kErspan, "erspan", "A remote mirror port"},
    Named{Tunnel::kVxlan, "vxlan", "Virtual extensible LAN"},
    Named{Tunnel::kGeneve, "geneve", "Generic network virtualization encapsulation"},
    Named{Tunnel::kGtpU, "gtp-u", "The user plane of a mobile network"},
};
static_assert(in_enum_order(kTunnels));

constexpr std::string_view name_of(Tunnel tunnel) { return kTunnels[index_of(tunnel)].name; }

struct TcpFlags {
  static constexpr std::uint8_t kFin = 0x01;
  static constexpr std::uint8_t kSyn = 0x02;
  static constexpr std::uint8_t kRst = 0x04;
  static constexpr std::uint8_t kPush = 0x08;
  static constexpr std::uint8_t kAck = 0x10;

  std::uint8_t bits = 0;

  bool fin() const { return bits & kFin; }
  bool syn() const { return bits & kSyn; }
  bool rst() const { return bits & kRst; }
  bool ack() const { return bits & kAck; }
  bool opens() const { return (bits & (kSyn | kAck)) == kSyn; }
};

// How far `seq` lies ahead of `other`, in sequence numbers that wrap.
constexpr std::int32_t seq_distance(std::uint32_t other, std::uint32_t seq) {
  return static_cast<std::int32_t>(seq - other);
}

// The headers of a TCP segment or UDP datagram. Inside tunnels, it is the innermost one.
struct Packet {
  FlowKey key;
  std::uint32_t payload_size;  // from the length fields, not from what was captured
  std::uint32_t seq;           // TCP
  std::uint32_t ack;           // TCP
  std::uint32_t datagram;      // not 0 in a fragment, and the same in all those of one datagram
  std::uint16_t ip_id;         // IPv4
  std::uint16_t checksum;      // UDP
  std::uint16_t outer_ip_offset;
  std::uint16_t ip_offset;
  std::uint16_t transport_offset;
  std::uint16_t payload_offset;
  std::uint16_t vlan;  // the outermost tag; 0 without one
  std::uint16_t mtu;   // of a SYN: the IP length that its MSS allows, or kNoMtu
  TcpFlags flags;
  std::uint8_t window_scale;  // of a client's SYN
  std::uint8_t sender;        // which side of `key`
  Tunnel tunnel;              // the outermost one
  bool fragmented;            // a first fragment: for TCP, `payload_size` is then only its own part
  bool visible_to_rss;        // false where a NIC would hash other headers than those in `key`

  // From the IP header to the payload.
  std::uint32_t header_size() const {
    return static_cast<std::uint16_t>(payload_offset - ip_offset);
  }

  // The sequence number after this segment.
  std::uint32_t seq_end() const { return seq + payload_size + flags.syn() + flags.fin(); }
};

}  // namespace flowsieve
