#pragma once

#include <cstdint>

namespace flowsieve {

inline constexpr std::uint8_t kGreatestDscp = 63;

// Rewrites an IPv4 or IPv6 header that the parser accepted. ECN stays, and so does a right
// checksum.
void set_dscp(std::uint8_t* ip_header, std::uint8_t dscp);

}  // namespace flowsieve
