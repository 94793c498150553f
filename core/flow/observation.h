// What a classifier may know of a flow. Ports and addresses are not part of it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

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

inline constexpr std::size_t kMaxWindowLength = 16;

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

  // As a shorter window would have it.
  Observation first(std::size_t length) const {
    Observation cut = *this;
    for (; cut.count > length; --cut.count) {
      cut.sizes[cut.count - 1] = 0;
      cut.directions[cut.count - 1] = {};
      cut.kinds[cut.count - 1] = {};
    }
    return cut;
  }

  friend bool operator==(const Observation&, const Observation&) = default;
};

struct Datagram {
  static constexpr std::uint16_t kLongestGap = 0x7fff;

  std::uint16_t size;
  std::uint16_t gap : 15;  // milliseconds since the flow's previous one, in either direction
  Direction direction : 1;

  std::int32_t signed_size() const { return direction == Direction::kToServer ? size : -size; }
  friend bool operator==(const Datagram&, const Datagram&) = default;
};

// A look at a UDP flow's rhythm reads a stretch of this many datagrams. A flow that ends sooner
// needs half as many.
inline constexpr std::size_t kStretch = 32;
inline constexpr std::size_t kShortestStretch = kStretch / 2;

// There are several such looks, since a call's first datagrams may be its set-up.
inline constexpr std::size_t kMaxDatagrams = 3 * kStretch;

// They end when a flow is silent for kDataDeadline, or after this long: a call may ring first.
inline constexpr Duration kRhythmDeadline = std::chrono::seconds{60};

// All that the looks may read of a flow.
struct Trace {
  Observation window;
  std::span<const Datagram> datagrams;  // empty for TCP
};

// A look is known by the number of packets after which it is taken. Past the longest window, it is
// a look at rhythm.
using Look = std::uint8_t;

inline constexpr std::size_t kMaxLooks = kMaxWindowLength + kMaxDatagrams / kStretch;

constexpr bool reads_rhythm(Look look) { return look > kMaxWindowLength; }

// The latest datagrams at such a look. Empty if the flow has too few, or none since the look
// before.
inline std::span<const Datagram> stretch_at(Look look, std::span<const Datagram> datagrams) {
  const std::size_t end = std::min<std::size_t>(look, datagrams.size());
  if (end < kShortestStretch || end + kStretch <= look) return {};
  return datagrams.first(end).last(std::min(end, kStretch));
}

}  // namespace flowsieve
