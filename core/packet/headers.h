// Headers as they are on the wire. Byte order lives in the field types, which need no alignment.
#pragma once

#include <array>
#include <cstdint>

#include <boost/endian/conversion.hpp>

namespace flowsieve::wire {

template <typename T>
class BigEndian {
 public:
  T value() const {
    return boost::endian::endian_load<T, sizeof(T), boost::endian::order::big>(bytes_.data());
  }
  void set(T value) {
    boost::endian::endian_store<T, sizeof(T), boost::endian::order::big>(bytes_.data(), value);
  }

 private:
  std::array<unsigned char, sizeof(T)> bytes_;
};

using Be16 = BigEndian<std::uint16_t>;
using Be32 = BigEndian<std::uint32_t>;

struct Ethernet {
  std::array<std::uint8_t, 6> destination;
  std::array<std::uint8_t, 6> source;
  Be16 type;
};

struct VlanTag {
  Be16 control;
  Be16 type;

  std::uint16_t id() const { return control.value() & 0x0fff; }
};

struct Ipv4 {
  std::uint8_t version_and_length;
  std::uint8_t traffic_class;
  Be16 total_length;
  Be16 id;
  Be16 fragment;
  std::uint8_t time_to_live;
  std::uint8_t protocol;
  Be16 checksum;
  std::array<std::uint8_t, 4> source;
  std::array<std::uint8_t, 4> destination;

  std::size_t header_length() const { return std::size_t{4} * (version_and_length & 0x0f); }
  bool is_fragment() const { return fragment.value() & 0x3fff; }
  bool more_fragments() const { return fragment.value() & 0x2000; }
  bool later_fragment() const { return fragment.value() & 0x1fff; }
};

struct Ipv6 {
  Be32 version_class_and_label;
  Be16 payload_length;
  std::uint8_t protocol;  // of the next header
  std::uint8_t hop_limit;
  std::array<std::uint8_t, 16> source;
  std::array<std::uint8_t, 16> destination;

  unsigned version() const { return version_class_and_label.value() >> 28; }
};

// The first eight bytes, which every extension header has.
struct Ipv6Extension {
  std::uint8_t next_header;
  std::uint8_t length;
  Be16 fragment;  // in a fragment header
  Be32 rest;

  bool more_fragments() const { return fragment.value() & 1; }
  bool later_fragment() const { return fragment.value() & 0xfff8; }
};

struct Tcp {
  Be16 source_port;
  Be16 destination_port;
  Be32 seq;
  Be32 ack;
  std::uint8_t data_offset;
  std::uint8_t flags;
  Be16 window;
  Be16 checksum;
  Be16 urgent;

  std::size_t header_length() const { return std::size_t{4} * (data_offset >> 4); }
};

struct Udp {
  Be16 source_port;
  Be16 destination_port;
  Be16 length;
  Be16 checksum;
};

struct Gre {
  Be16 flags;
  Be16 type;
};

// VXLAN and Geneve share this shape. Plain VXLAN leaves `type` zero.
struct Overlay {
  std::uint8_t first;
  std::uint8_t second;
  Be16 type;
  Be32 network_and_reserved;

  std::uint32_t network() const { return network_and_reserved.value() >> 8; }
  std::uint32_t reserved() const { return network_and_reserved.value() & 0xff; }
};

struct Gtp {
  std::uint8_t flags;
  std::uint8_t message_type;
  Be16 length;
  Be32 endpoint;
};

}  // namespace flowsieve::wire
