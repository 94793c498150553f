#include "daemon/dataplane/checksums.h"

#include <cstring>
#include <optional>

#include <rte_ip.h>

#include "core/packet/cursor.h"
#include "core/packet/headers.h"

namespace flowsieve {
namespace {

struct Transport {
  std::uint8_t protocol;
  std::size_t begin;
  std::size_t end;
  std::uint16_t address_sum;
};

// None for a fragment, whose sender has done its own sums.
std::optional<Transport> transport_in(Cursor ip) {
  const std::size_t start = ip.offset();
  const auto* v4 = ip.peek<wire::Ipv4>();
  if (v4->version_and_length >> 4 == 4) {
    if (v4->more_fragments()) return std::nullopt;
    return Transport{v4->protocol, start + v4->header_length(), start + v4->total_length.value(),
                     rte_raw_cksum(&v4->source, 2 * sizeof v4->source)};
  }
  const auto* v6 = ip.take<wire::Ipv6>();
  const std::size_t end = ip.offset() + v6->payload_length.value();
  std::uint8_t next = v6->protocol;
  while (next == IPPROTO_HOPOPTS || next == IPPROTO_DSTOPTS) {
    const auto* options = ip.peek<wire::Ipv6Extension>();
    if (options == nullptr) return std::nullopt;
    next = options->next_header;
    ip.skip((options->length + std::size_t{1}) * 8);
  }
  return Transport{next, ip.offset(), end, rte_raw_cksum(&v6->source, 2 * sizeof v6->source)};
}

// Sums are in the wire's byte order throughout.
void finish_checksum(rte_mbuf* mbuf, std::size_t ip_offset) {
  Cursor ip({data_of(mbuf), mbuf->data_len});
  ip.skip(ip_offset);
  const std::optional<Transport> transport = transport_in(ip);
  if (!transport) return;
  const auto [protocol, begin, end, address_sum] = *transport;
  if (protocol != IPPROTO_TCP && protocol != IPPROTO_UDP) return;
  const std::size_t field = begin + (protocol == IPPROTO_TCP ? offsetof(wire::Tcp, checksum)
                                                             : offsetof(wire::Udp, checksum));
  if (field + 2 > std::min<std::size_t>(end, mbuf->data_len)) return;

  const std::array<std::uint16_t, 3> pseudo_header{address_sum, rte_cpu_to_be_16(protocol),
                                                   rte_cpu_to_be_16(end - begin)};
  std::uint16_t sum = rte_raw_cksum(pseudo_header.data(), sizeof pseudo_header);
  if (std::memcmp(data_of(mbuf) + field, &sum, sizeof sum) != 0) return;
  if (rte_raw_cksum_mbuf(mbuf, begin, end - begin, &sum) != 0) return;
  if (sum != UINT16_MAX) sum = ~sum;  // zero would mean that there is no checksum
  std::memcpy(data_of(mbuf) + field, &sum, sizeof sum);
}

}  // namespace

void finish_checksums(rte_mbuf* mbuf, const Packet& packet) {
  if (packet.ip_offset == 0) return;
  finish_checksum(mbuf, packet.ip_offset);
  if (packet.outer_ip_offset != packet.ip_offset) finish_checksum(mbuf, packet.outer_ip_offset);
}

}  // namespace flowsieve
