// The core never reads a clock: both kinds of time are passed in with each frame.
#pragma once

#include <chrono>

namespace flowsieve {

using Duration = std::chrono::microseconds;

// Time of day. It is only reported, and may step in either direction.
using Time = std::chrono::sys_time<Duration>;

// Time that never steps back. Timeouts and deadlines run on it.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// No timeout or deadline may be longer.
inline constexpr Duration kLongestTimeout = std::chrono::hours{24};

}  // namespace flowsieve
