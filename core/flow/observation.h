// What a classifier may know of a flow. Ports and addresses are not part of it.
#pragma once

#include <array>
#include <cstdint>

#include "core/named.h"
#include "core/packet/key.h"
#include "core/time.h"

namespace flowsieve {

enum class Direction : std::uint8_t { kToServer, kToClient };

constexpr Direction opposite(Direction direction) {
  return direction == Direction::kToServer ? Direction::kToClient : Direction::kToServer;
}

enum class WindowKind : std::uint8_t { kPackets, kData };

inline constexpr std::array kWindowKinds{
    Named{WindowKind::kPackets, "packets", "A flow's first packets"},
    Named{WindowKind::kData, "data", "A flow's first packets that carry payload"},
};
static_assert(in_enum_order(kWindowKinds));

constexpr std::string_view name_of(WindowKind kind) { return kWindowKinds[index_of(kind)].name; }

inline constexpr std::size_t kMaxWindowLength = 10;

// The data window closes this long after a flow's first payload, full or not.
inline constexpr Duration kDataDeadline = std::chrono::seconds{10};

struct WindowSpec {
  WindowKind kind = WindowKind::kPackets;
  std::uint8_t length = 6;

  friend bool operator==(const WindowSpec&, const WindowSpec&) = default;
};

// How much of a flow came past. Only whole flows are classified.
enum class Coverage : std::uint8_t { kWhole, kMidStream, kOneWay };

inline constexpr std::array kCoverages{
    Named{Coverage::kWhole, "whole", "Seen from its start"},
    Named{Coverage::kMidStream, "mid-stream", "TCP whose handshake was not seen"},
    Named{Coverage::kOneWay, "one-way", "TCP seen in one direction only"},
};
static_assert(in_enum_order(kCoverages));

// The values are the letters of a flow table's `history` column.
enum class PacketKind : char { kSyn = 'S', kAck = 'A', kData = 'D', kFin = 'F', kRst = 'R' };

struct Observation {
  std::array<std::int32_t, kMaxWindowLength> sizes{};  // of payloads; negative from the server
  std::array<Direction, kMaxWindowLength> directions{};
  std::array<PacketKind, kMaxWindowLength> kinds{};
  std::uint8_t count = 0;         // entries past it are zero
  std::uint8_t window_scale = 0;  // the shift that the client's SYN offers
  Protocol protocol = Protocol::kTcp;
  Coverage coverage = Coverage::kWhole;

  friend bool operator==(const Observation&, const Observation&) = default;
};

}  // namespace flowsieve
