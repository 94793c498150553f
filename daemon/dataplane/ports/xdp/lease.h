// What the daemon shares with its XDP program. It is both C and C++.
#pragma once

#include <linux/types.h>

constexpr unsigned kMaxQueues = 1024;

// One receive queue's frames go to the daemon only while its lease is in force.
struct Lease {
  alignas(64) __u64 until;  // nanoseconds on the steady clock; 0 before the first renewal
  __u32 ended;
  __u32 wanted;  // a frame came while it was not in force
};
