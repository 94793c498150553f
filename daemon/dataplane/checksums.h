#pragma once

#include "core/packet/packet.h"
#include "daemon/dataplane/ports/buffers.h"

namespace flowsieve {

// A host behind a veth leaves its TCP and UDP checksums to a NIC, with only the pseudo-header
// summed. The kernel keeps a note of that beside the frame, and AF_XDP loses the note. This does
// the NIC's part for such a frame. A right checksum stays, and so does any other wrong one.
void finish_checksums(rte_mbuf* mbuf, const Packet& packet);

}  // namespace flowsieve
