// A bridge between two of the kernel's interfaces, on AF_XDP sockets.
//
// DPDK's net_af_xdp would attach a program of its own that outlives the process, hides its sockets
// from a worker that wants to sleep, carries no jumbo frames, and misses most of its drops.
//
// A thread watches the interfaces, since even asking about one can take the kernel seconds. At any
// fault it leaves the traffic to the kernel, closes the sockets of both sides, and opens new ones.
#pragma once

#include "daemon/dataplane/ports/port.h"
#include "daemon/dataplane/ports/xdp/bridge_setup.h"

namespace flowsieve {

// Both arguments must outlive the ports.
Ports open_xdp_bridge(const BridgeSetup& setup, const PortOptions& options);

}  // namespace flowsieve
