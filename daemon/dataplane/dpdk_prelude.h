// The build puts this ahead of every file that uses DPDK.
#pragma once

#include <rte_config.h>
// It must come second.
#include <rte_pause.h>

// A ring's writer waits for the one before it with a relaxed load, so the reader is not ordered
// after that earlier writer. Acquiring closes the gap, and costs nothing on x86.
#define rte_wait_until_equal_32(place, value, order) \
  rte_wait_until_equal_32(place, value, __ATOMIC_ACQUIRE)
