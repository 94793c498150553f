#pragma once

namespace flowsieve {

// Gives up every capability for good, root's too. The kernel keeps them for each thread, so this
// also reaches the threads that DPDK and its drivers have started.
void drop_capabilities();

}  // namespace flowsieve
