#pragma once

#include "daemon/dataplane/interface.h"

namespace flowsieve {

// A host behind a veth may leave its VLAN tags and SCTP checksums for a NIC to fill in. The kernel
// carries those beside the frame, where XDP cannot see them. This makes the far end put them in the
// frame or, if that is out of reach, tells the operator how. Under `generic` XDP the far end must
// also cut its own segments, which a veth otherwise sees to.
void finish_frames_at_far_end(const Interface& veth, bool generic);

}  // namespace flowsieve
