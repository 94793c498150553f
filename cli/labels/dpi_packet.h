// What libndpi is shown of a packet. Given the packet itself, it would discard one that is cut
// short or has no IP length, and it would name some flows by their addresses or ports alone.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/packet/frame.h"
#include "core/packet/packet.h"

namespace flowsieve {

// The part of the payload that the frame holds. A snap length or fragmentation takes the rest.
std::span<const std::uint8_t> kept_payload(const Frame& frame, const Packet& packet);

bool holds_stun_message(const Frame& frame, const Packet& packet);

// Makes `out` a plain IP packet whose payload has its size on the wire, with zeros for what was
// not kept. The addresses are made from `flow_number`, so that no flow is named after another.
void build_dpi_packet(const Frame& frame, const Packet& packet, std::uint32_t flow_number,
                      std::vector<std::uint8_t>& out);

}  // namespace flowsieve
