#pragma once

#include <cstdint>
#include <span>

#include "core/time.h"

namespace flowsieve {

// What a frame starts with.
enum class Link : std::uint8_t {
  kEthernet,
  kRawIp,
  kLinuxCooked,
  kLinuxCooked2,
  kLoopback,
  kPpp,
  kCiscoHdlc,
  kPpi,
};

// A frame as a port or a capture hands it over. The bytes are borrowed.
struct Frame {
  static constexpr std::uint16_t kUnknownSegments = UINT16_MAX;
  static constexpr std::uint16_t kOneSegment = UINT16_MAX - 1;

  std::span<const std::uint8_t> bytes;  // may stop short of the frame's end
  Time time;
  Instant clock;
  std::uint32_t wire_length = 0;
  Link link = Link::kEthernet;
  std::uint16_t segment_size = kUnknownSegments;  // of payload, if the frame merges several packets
};

}  // namespace flowsieve
