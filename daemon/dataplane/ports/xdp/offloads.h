// Offloads make a frame in the kernel differ from the frame on the wire, and a bridge must carry
// the second.
#pragma once

#include <string>

#include "daemon/dataplane/ports/interface.h"

namespace flowsieve {

// Those by which the interface of that name merges or alters the frames that it receives.
void turn_off_altering_offloads(const std::string& name);

// A host behind a veth may leave its VLAN tags and SCTP checksums for a NIC to fill in. The kernel
// carries those beside the frame, where XDP cannot see them. This makes the far end put them in the
// frame or, if that is out of reach, tells the operator how. Under `generic` XDP the far end must
// also cut its own segments, which a veth otherwise sees to.
void finish_frames_at_far_end(const Interface& veth, bool generic);

}  // namespace flowsieve
