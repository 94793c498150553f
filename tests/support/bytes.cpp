#include "tests/support/bytes.h"

#include <stdexcept>

#include <arpa/inet.h>

namespace flowsieve::test {

Bytes be16(std::size_t value) {
  return {static_cast<std::uint8_t>(value >> 8), static_cast<std::uint8_t>(value)};
}

Bytes be32(std::uint32_t value) { return join({be16(value >> 16), be16(value)}); }

Bytes join(std::initializer_list<Bytes> parts) {
  Bytes all;
  for (const Bytes& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

Bytes address_bytes(const std::string& text) {
  const bool ipv6 = text.find(':') != std::string::npos;
  Bytes bytes(ipv6 ? 16 : 4);
  if (inet_pton(ipv6 ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) != 1) {
    throw std::invalid_argument("not an address: " + text);
  }
  return bytes;
}

std::uint16_t internet_checksum(const Bytes& bytes) {
  std::uint64_t sum = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) sum += at % 2 == 0 ? bytes[at] << 8 : bytes[at];
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<std::uint16_t>(~sum);
}

Bytes ip(const std::string& source, const std::string& destination, std::uint8_t protocol,
         const Bytes& payload, std::uint16_t id) {
  const Bytes addresses = join({address_bytes(source), address_bytes(destination)});
  if (addresses.size() == 32) {
    return join({{0x60, 0, 0, 0}, be16(payload.size()), {protocol, 64}, addresses, payload});
  }
  const Bytes front =
      join({{0x45, 0}, be16(20 + payload.size()), be16(id), {0x40, 0, 64, protocol}});
  return join({front, be16(internet_checksum(join({front, addresses}))), addresses, payload});
}

Bytes udp(std::uint16_t source_port, std::uint16_t destination_port, const Bytes& payload) {
  return join(
      {be16(source_port), be16(destination_port), be16(8 + payload.size()), {0, 0}, payload});
}

Bytes ether_type_of(const Bytes& ip_packet) {
  return be16(ip_packet[0] >> 4 == 6 ? 0x86dd : 0x0800);
}

Bytes ethernet(const Bytes& type_and_rest) {
  return join({{2, 0, 0, 0, 0, 2}, {2, 0, 0, 0, 0, 1}, type_and_rest});
}

Bytes in_ethernet(const Bytes& ip_packet) {
  return ethernet(join({ether_type_of(ip_packet), ip_packet}));
}

}  // namespace flowsieve::test
