#include "core/packet/merged.h"

#include <algorithm>

#include "core/packet/headers.h"

namespace flowsieve {
namespace {

constexpr std::uint32_t kSmallestMtu = 576;
constexpr std::uint32_t kLargestJumboMtu = 9216;
constexpr std::uint32_t kMostSlack = 80;            // that senders leave for tunnels
constexpr std::uint32_t kLargestMerge = 512 << 10;  // Linux's, with BIG TCP

template <typename Header>
Header& header_at(std::span<std::uint8_t> bytes, std::size_t offset) {
  return *reinterpret_cast<Header*>(&bytes[offset]);
}

}  // namespace

std::uint32_t segment_size_of(const Frame& frame, const Packet& packet, std::uint16_t mtu) {
  const std::uint32_t headers = packet.header_size();
  if (packet.fragmented || packet.flags.syn() || packet.flags.rst()) return 0;
  // Past 64 KiB of headers, the offsets wrap.
  const bool plausible =
      packet.payload_size <= kLargestMerge && packet.payload_offset < kSmallestMtu &&
      packet.ip_offset < packet.transport_offset && packet.transport_offset < packet.payload_offset;
  if (!plausible) return 0;
  if (frame.segment_size != Frame::kUnknownSegments) {
    const bool merged =
        frame.segment_size < std::min<std::uint32_t>(packet.payload_size, Frame::kOneSegment);
    return merged ? frame.segment_size : 0;
  }
  // The sender of merged datagrams chose their size, and no header tells it.
  if (packet.key.protocol != Protocol::kTcp || mtu == kNoMtu) return 0;

  // A host may send full Ethernet frames although it asks for smaller ones.
  const std::uint32_t length = headers + packet.payload_size;
  const std::uint32_t usual = kEthernetMtu - headers;
  if (mtu <= kEthernetMtu && packet.payload_size % usual == 0) return usual;
  if (mtu == 0) return length > kLargestJumboMtu ? usual : 0;
  if (length <= mtu) return 0;

  // Its segments may also be somewhat smaller than the MSS. Only the end of a write, which is
  // pushed, is shorter than the rest.
  const std::uint32_t offered = std::max<std::uint32_t>(mtu, kSmallestMtu) - headers;
  const std::uint32_t count = (packet.payload_size - 1) / offered + 1;
  const std::uint32_t even = packet.payload_size / count;
  const bool pushed = (packet.flags.bits & (TcpFlags::kPush | TcpFlags::kFin)) != 0;
  const bool comes_out_even = even * count == packet.payload_size && offered - even <= kMostSlack;
  return !pushed && comes_out_even ? even : offered;
}

Frame cut_segment(const Frame& frame, const Packet& packet, std::uint32_t offset,
                  std::uint32_t size, std::span<std::uint8_t> space) {
  size = std::min(size, packet.payload_size - offset);
  std::size_t copied = 0;
  const auto copy = [&](std::size_t from, std::size_t count) {
    const auto part = frame.bytes.subspan(std::min(from, frame.bytes.size()));
    count = std::min({count, part.size(), space.size() - copied});
    std::copy_n(part.data(), count, space.data() + copied);
    copied += count;
  };
  copy(0, packet.payload_offset);
  copy(std::size_t{packet.payload_offset} + offset, size);

  const std::uint32_t ip_length = packet.header_size() + size;
  if (space[packet.ip_offset] >> 4 == 4) {
    header_at<wire::Ipv4>(space, packet.ip_offset).total_length.set(ip_length);
  } else {
    header_at<wire::Ipv6>(space, packet.ip_offset)
        .payload_length.set(ip_length - sizeof(wire::Ipv6));
  }
  if (packet.key.protocol == Protocol::kTcp) {
    auto& tcp = header_at<wire::Tcp>(space, packet.transport_offset);
    tcp.seq.set(packet.seq + offset);
    if (offset + size < packet.payload_size) tcp.flags &= ~TcpFlags::kFin;
  } else {
    // Datagrams with equal headers would be taken for copies of each other.
    auto& udp = header_at<wire::Udp>(space, packet.transport_offset);
    udp.length.set(sizeof udp + size);
    udp.checksum.set(
        XXH3_64bits_withSeed(space.data(), copied, frame.time.time_since_epoch().count() + offset));
  }
  return {.bytes = space.first(copied),
          .time = frame.time,
          .clock = frame.clock,
          .wire_length = packet.payload_offset + size,
          .link = frame.link,
          .segment_size = Frame::kOneSegment};
}

}  // namespace flowsieve
