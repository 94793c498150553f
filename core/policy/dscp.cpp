#include "core/policy/dscp.h"

#include "core/packet/headers.h"

namespace flowsieve {
namespace {

// The update of RFC 1624, which leaves a wrong checksum wrong.
void mark(wire::Ipv4& header, std::uint8_t dscp) {
  const std::uint8_t before = header.traffic_class;
  header.traffic_class = static_cast<std::uint8_t>(dscp << 2 | (before & 3));
  if (header.traffic_class == before) return;
  std::uint32_t sum =
      (0xffffU - header.checksum.value()) + (0xffffU - before) + header.traffic_class;
  sum = (sum & 0xffff) + (sum >> 16);
  header.checksum.set(static_cast<std::uint16_t>(~(sum + (sum >> 16))));
}

void mark(wire::Ipv6& header, std::uint8_t dscp) {
  constexpr int kShift = 22;
  const std::uint32_t rest = header.version_class_and_label.value() & ~(kGreatestDscp << kShift);
  header.version_class_and_label.set(rest | dscp << kShift);
}

}  // namespace

void set_dscp(std::uint8_t* ip_header, std::uint8_t dscp) {
  if (*ip_header >> 4 == 4) {
    mark(*reinterpret_cast<wire::Ipv4*>(ip_header), dscp);
  } else {
    mark(*reinterpret_cast<wire::Ipv6*>(ip_header), dscp);
  }
}

}  // namespace flowsieve
