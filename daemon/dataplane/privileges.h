#pragma once

namespace flowsieve {

// Gives up every capability for good, root's too. The kernel keeps them for each thread, so this
// covers the caller, DPDK's own thread, and the threads that the caller starts afterwards.
void drop_capabilities();

}  // namespace flowsieve
