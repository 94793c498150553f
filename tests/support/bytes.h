// Headers for tests, written out by hand so that they share no code with the parser.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

namespace flowsieve::test {

using Bytes = std::vector<std::uint8_t>;

Bytes be16(std::size_t value);
Bytes be32(std::uint32_t value);
Bytes join(std::initializer_list<Bytes> parts);

// 4 or 16 bytes.
Bytes address_bytes(const std::string& text);

std::uint16_t internet_checksum(const Bytes& bytes);

// IPv4 or IPv6, as the addresses are.
Bytes ip(const std::string& source, const std::string& destination, std::uint8_t protocol,
         const Bytes& payload, std::uint16_t id = 0);

// Without a checksum.
Bytes udp(std::uint16_t source_port, std::uint16_t destination_port, const Bytes& payload);

Bytes ether_type_of(const Bytes& ip_packet);
Bytes ethernet(const Bytes& type_and_rest);
Bytes in_ethernet(const Bytes& ip_packet);

}  // namespace flowsieve::test
