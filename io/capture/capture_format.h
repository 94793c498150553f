// The records of pcap and pcapng files. libpcap would copy each frame, hand over one at a time, and
// refuse the pcapng files with several link types that Wireshark writes.
//
// A format offers `record_length`, which needs kRecordPrefix bytes, and `decode`, which takes the
// whole record and says whether it held a frame. Both throw DamagedCapture.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include <boost/endian/conversion.hpp>

#include "core/packet/frame.h"

namespace flowsieve {

using ByteSpan = std::span<const std::uint8_t>;

inline constexpr std::size_t kMaxFrameLength = std::size_t{1} << 20;
inline constexpr std::size_t kMaxBlockLength = std::size_t{16} << 20;

// The numbers are those of tcpdump.org's list of link-layer header types.
std::optional<Link> link_of(std::uint32_t link_type);

struct DamagedCapture : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A capture is written in the byte order of the machine that made it.
struct ByteOrder {
  bool big = false;

  std::uint16_t u16(ByteSpan bytes, std::size_t at) const {
    return big ? boost::endian::load_big_u16(&bytes[at])
               : boost::endian::load_little_u16(&bytes[at]);
  }
  std::uint32_t u32(ByteSpan bytes, std::size_t at) const {
    return big ? boost::endian::load_big_u32(&bytes[at])
               : boost::endian::load_little_u32(&bytes[at]);
  }
};

class Pcap {
 public:
  static constexpr std::size_t kFileHeaderLength = 24;
  static constexpr std::size_t kRecordPrefix = 16;

  static bool recognises(ByteSpan start);
  explicit Pcap(ByteSpan file_header);

  std::size_t record_length(ByteSpan record) const {
    const std::uint32_t captured = order_.u32(record, 8);
    const std::uint32_t on_wire = order_.u32(record, 12);
    if (captured > kMaxFrameLength || on_wire > kMaxBlockLength || (captured | on_wire) == 0) {
      refuse_lengths(captured, on_wire);
    }
    return kRecordPrefix + captured;
  }

  bool decode(ByteSpan record, Frame& frame) const {
    const std::uint32_t fraction = order_.u32(record, 4);
    frame.time = Time{std::chrono::seconds{order_.u32(record, 0)} +
                      Duration{nanoseconds_ ? fraction / 1000 : fraction}};
    frame.wire_length = order_.u32(record, 12);
    frame.bytes = record.subspan(kRecordPrefix);
    frame.link = link_.value_or(Link{});
    return link_.has_value();
  }

  std::optional<std::uint32_t> unknown_link_type() const {
    return link_ ? std::nullopt : std::optional{link_type_};
  }

 private:
  [[noreturn]] static void refuse_lengths(std::uint32_t captured, std::uint32_t on_wire);

  ByteOrder order_;
  bool nanoseconds_;
  std::uint32_t link_type_;
  std::optional<Link> link_;
};

class Pcapng {
 public:
  static constexpr std::size_t kRecordPrefix = 12;

  static bool recognises(ByteSpan start);

  std::size_t record_length(ByteSpan block);
  bool decode(ByteSpan block, Frame& frame);

  // Of an interface whose frames were passed over.
  std::optional<std::uint32_t> unknown_link_type() const { return unknown_link_type_; }

 private:
  struct Interface {
    std::uint32_t link_type;
    std::optional<Link> link;
    std::uint32_t snap_length;
    std::uint64_t ticks_per_second = 1'000'000;
    std::int64_t offset_seconds = 0;

    Time time_of(std::uint64_t ticks) const;
  };

  void add_interface(ByteSpan body);
  const Interface& interface(std::uint32_t id);
  bool decode_packet(ByteSpan body, std::uint32_t interface_id, Frame& frame);
  bool decode_simple_packet(ByteSpan body, Frame& frame);

  ByteOrder order_;
  std::vector<Interface> interfaces_;  // of the current section
  Time latest_;
  std::optional<std::uint32_t> unknown_link_type_;
};

}  // namespace flowsieve
