// Frames that stand for several on the wire. A host's own taps and captures have them, since its
// kernel merges what it receives (GRO) and leaves it to the NIC to cut up what it sends (TSO, GSO).
#pragma once

#include <cstdint>
#include <span>

#include "core/packet/frame.h"
#include "core/packet/packet.h"

namespace flowsieve {

// False for nearly every frame from a wire.
inline bool may_be_merged(const Frame& frame, const Packet& packet) {
  return (packet.header_size() + packet.payload_size > kEthernetMtu) |
         (packet.payload_size > frame.segment_size);
}

// The payload of each wire packet but the last, or 0 if the frame was one packet. `mtu` is the
// least that the flow's handshake offered, and 0 if that was not seen.
std::uint32_t segment_size_of(const Frame& frame, const Packet& packet, std::uint16_t mtu);

// The wire packet with up to `size` bytes of the payload from `offset` on, as far as it was
// captured and fits in `space`. Only what the parser reads is put right, and so no checksum.
Frame cut_segment(const Frame& frame, const Packet& packet, std::uint32_t offset,
                  std::uint32_t size, std::span<std::uint8_t> space);

}  // namespace flowsieve
