#include "io/capture/capture_format.h"

#include <algorithm>

#include <fmt/core.h>

namespace flowsieve {
namespace {

constexpr std::uint32_t kMicrosecondMagic = 0xa1b2c3d4;
constexpr std::uint32_t kNanosecondMagic = 0xa1b23c4d;
constexpr std::uint32_t kByteOrderMagic = 0x1a2b3c4d;

enum BlockType : std::uint32_t {
  kInterfaceBlock = 1,
  kOldPacketBlock = 2,
  kSimplePacketBlock = 3,
  kPacketBlock = 6,
  kSectionBlock = 0x0a0d0d0a,
};

ByteOrder order_of_pcap(ByteSpan start) { return {.big = start[0] == 0xa1}; }

void require_length(ByteSpan body, std::size_t length) {
  if (body.size() < length) throw DamagedCapture("a block is shorter than its contents");
}

std::uint64_t ticks_per_second_of(std::uint8_t resolution) {
  const bool binary = resolution & 0x80;
  const int exponent = resolution & 0x7f;
  if (exponent > (binary ? 63 : 19))
    throw DamagedCapture("an interface has an impossible time resolution");
  std::uint64_t ticks = 1;
  for (int i = 0; i < exponent; ++i) ticks *= binary ? 2 : 10;
  return ticks;
}

}  // namespace

std::optional<Link> link_of(std::uint32_t link_type) {
  switch (link_type) {
    case 1: return Link::kEthernet;
    case 0:
    case 108: return Link::kLoopback;
    case 9:
    case 50: return Link::kPpp;
    case 12:
    case 14:
    case 101:
    case 228:
    case 229: return Link::kRawIp;
    case 104: return Link::kCiscoHdlc;
    case 113: return Link::kLinuxCooked;
    case 192: return Link::kPpi;
    case 276: return Link::kLinuxCooked2;
    default: return std::nullopt;
  }
}

bool Pcap::recognises(ByteSpan start) {
  if (start.size() < 4) return false;
  const std::uint32_t magic = order_of_pcap(start).u32(start, 0);
  return magic == kMicrosecondMagic || magic == kNanosecondMagic;
}

Pcap::Pcap(ByteSpan file_header)
    : order_(order_of_pcap(file_header)),
      nanoseconds_(order_.u32(file_header, 0) == kNanosecondMagic),
      link_type_(order_.u32(file_header, 20) & 0xffff),  // the upper half describes the trailer
      link_(link_of(link_type_)) {}

void Pcap::refuse_lengths(std::uint32_t captured, std::uint32_t on_wire) {
  throw DamagedCapture(fmt::format("a record claims {} bytes of a frame of {}", captured, on_wire));
}

bool Pcapng::recognises(ByteSpan start) {
  return start.size() >= 4 && ByteOrder{}.u32(start, 0) == kSectionBlock;
}

std::size_t Pcapng::record_length(ByteSpan block) {
  if (recognises(block)) {
    order_.big = block[8] == 0x1a;
    if (order_.u32(block, 8) != kByteOrderMagic)
      throw DamagedCapture("a section has no byte-order mark");
  }
  const std::uint32_t length = order_.u32(block, 4);
  if (length < kRecordPrefix || length % 4 != 0 || length > kMaxBlockLength) {
    throw DamagedCapture(fmt::format("a block claims a length of {} bytes", length));
  }
  return length;
}

bool Pcapng::decode(ByteSpan block, Frame& frame) {
  if (order_.u32(block, block.size() - 4) != block.size()) {
    throw DamagedCapture("the lengths at a block's start and end differ");
  }
  const ByteSpan body = block.subspan(8, block.size() - kRecordPrefix);
  switch (order_.u32(block, 0)) {
    case kPacketBlock: return decode_packet(body, order_.u32(block, 8), frame);
    case kOldPacketBlock: return decode_packet(body, order_.u16(block, 8), frame);
    case kSimplePacketBlock: return decode_simple_packet(body, frame);
    case kInterfaceBlock: add_interface(body); return false;
    case kSectionBlock: interfaces_.clear(); return false;
    default: return false;
  }
}

void Pcapng::add_interface(ByteSpan body) {
  constexpr std::uint16_t kResolution = 9;
  constexpr std::uint16_t kOffset = 14;
  require_length(body, 8);
  const std::uint16_t link_type = order_.u16(body, 0);
  Interface added{link_type, link_of(link_type), order_.u32(body, 4)};
  for (ByteSpan options = body.subspan(8); options.size() >= 4;) {
    const std::uint16_t code = order_.u16(options, 0);
    const std::size_t length = order_.u16(options, 2);
    const std::size_t padded = 4 + (length + 3) / 4 * 4;
    require_length(options, padded);
    if (code == kResolution && length == 1)
      added.ticks_per_second = ticks_per_second_of(options[4]);
    if (code == kOffset && length == 8) {
      const std::uint64_t high = order_.u32(options, order_.big ? 4 : 8);
      added.offset_seconds =
          static_cast<std::int64_t>(high << 32 | order_.u32(options, order_.big ? 8 : 4));
    }
    options = options.subspan(padded);
  }
  interfaces_.push_back(added);
}

const Pcapng::Interface& Pcapng::interface(std::uint32_t id) {
  if (id >= interfaces_.size()) {
    throw DamagedCapture(fmt::format("a packet names interface {}, which is not described", id));
  }
  const Interface& found = interfaces_[id];
  if (!found.link) unknown_link_type_ = found.link_type;
  return found;
}

bool Pcapng::decode_packet(ByteSpan body, std::uint32_t interface_id, Frame& frame) {
  constexpr std::size_t kFields = 20;
  require_length(body, kFields);
  const std::size_t captured = order_.u32(body, 12);
  require_length(body, kFields + captured);
  const Interface& from = interface(interface_id);
  latest_ = from.time_of(std::uint64_t{order_.u32(body, 4)} << 32 | order_.u32(body, 8));
  frame = {.bytes = body.subspan(kFields, std::min(captured, kMaxFrameLength)),
           .time = latest_,
           .wire_length = order_.u32(body, 16),
           .link = from.link.value_or(Link{})};
  return from.link.has_value();
}

// Such a block has no time of its own.
bool Pcapng::decode_simple_packet(ByteSpan body, Frame& frame) {
  require_length(body, 4);
  const Interface& from = interface(0);
  const std::uint32_t on_wire = order_.u32(body, 0);
  const std::size_t limit = from.snap_length == 0 ? kMaxFrameLength : from.snap_length;
  frame = {.bytes = body.subspan(4, std::min({std::size_t{on_wire}, body.size() - 4, limit})),
           .time = latest_,
           .wire_length = on_wire,
           .link = from.link.value_or(Link{})};
  return from.link.has_value();
}

// Times are kept within the years 1970 to 9999, which every output format can write.
Time Pcapng::Interface::time_of(std::uint64_t ticks) const {
  __extension__ using Wide = __int128;
  constexpr Wide kPerSecond = 1'000'000;
  constexpr Wide kLatest = 253'402'300'799 * kPerSecond;
  Wide microseconds = ticks;
  if (ticks_per_second == 1'000'000'000) {
    microseconds = ticks / 1000;
  } else if (ticks_per_second != kPerSecond) {
    microseconds = microseconds * kPerSecond / ticks_per_second;
  }
  microseconds = std::clamp<Wide>(microseconds + offset_seconds * kPerSecond, 0, kLatest);
  return Time{Duration{static_cast<std::int64_t>(microseconds)}};
}

}  // namespace flowsieve
