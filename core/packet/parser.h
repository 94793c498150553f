#pragma once

#include <optional>

#include "core/packet/frame.h"
#include "core/packet/packet.h"

namespace flowsieve {

// Tags, labels, IP, extension and tunnel headers in one frame.
inline constexpr int kMaxHeaders = 24;

// Fills `packet` and returns nothing, or says why the frame belongs to no flow. Safe on any bytes.
// Even then, `datagram` is set, and so are the offsets of the IP headers that were entered, or 0. A
// later fragment has its `outer_ip_offset` too.
std::optional<Skip> parse(const Frame& frame, Packet& packet);

}  // namespace flowsieve
