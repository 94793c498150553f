#include "core/packet/parser.h"

#include <algorithm>
#include <cstring>

#include "core/packet/encapsulation.h"
#include "core/packet/headers.h"

namespace flowsieve {
namespace {

enum IpProtocol : std::uint8_t {
  kHopByHop = 0,
  kIpv4InIp = 4,
  kTcpInIp = 6,
  kUdpInIp = 17,
  kIpv6InIp = 41,
  kRouting = 43,
  kFragment = 44,
  kGreInIp = 47,
  kAuthentication = 51,
  kDestinationOptions = 60,
};

// An address as two words in wire order, which is cheaper to order and to store than 16 bytes.
struct AddressWords {
  std::uint64_t high;
  std::uint64_t low;
};

AddressWords words_of(const std::array<std::uint8_t, 4>& address) {
  return {0, 0xffff'0000'0000U | boost::endian::load_big_u32(address.data())};
}

AddressWords words_of(const std::array<std::uint8_t, 16>& address) {
  return {boost::endian::load_big_u64(address.data()), boost::endian::load_big_u64(&address[8])};
}

void store(const AddressWords& words, Address& address) {
  boost::endian::store_big_u64(address.bytes.data(), words.high);
  boost::endian::store_big_u64(&address.bytes[8], words.low);
}

std::uint8_t window_scale_of(Cursor options, std::size_t end) {
  constexpr std::uint8_t kEnd = 0;
  constexpr std::uint8_t kNoOperation = 1;
  constexpr std::uint8_t kWindowScale = 3;
  constexpr std::uint8_t kGreatestShift = 14;
  while (options.offset() + 3 <= end) {
    const auto* option = options.peek<std::array<std::uint8_t, 3>>();
    if (option == nullptr) break;
    const auto [kind, length, shift] = *option;
    if (kind == kWindowScale) return std::min(shift, kGreatestShift);
    if (kind == kEnd) break;
    options.skip(kind == kNoOperation ? 1 : std::max<std::size_t>(length, 2));
  }
  return 0;
}

// Walks a frame from the outside in. Each step either names the next layer or ends the walk.
class Walk {
 public:
  Walk(const Frame& frame, Packet& packet)
      : cursor_(frame.bytes),
        end_(std::max<std::size_t>(frame.wire_length, frame.bytes.size())),
        packet_(packet) {
    packet_.datagram = 0;
    packet_.outer_ip_offset = packet_.ip_offset = 0;
    packet_.vlan = 0;
    packet_.tunnel = Tunnel::kNone;
    packet_.visible_to_rss = true;
    if (frame.link != Link::kEthernet) [[unlikely]] {
      out_of_line([&](Cursor& cursor) { layer_ = read_link(frame.link, cursor); });
    }
  }

  [[gnu::always_inline]] std::optional<Skip> run() {
    if (layer_ == Layer::kEthernet) ethernet();
    while (!done_) step();
    return skip_;
  }

 private:
  [[gnu::always_inline]] void step() {
    if (++headers_ >= kMaxHeaders) return stop(Skip::kTooDeep);
    if (layer_ == Layer::kIpv4) [[likely]] {
      return ipv4();
    }
    switch (layer_) {
      case Layer::kIpv6: return ipv6();
      case Layer::kEthernet: return ethernet();
      case Layer::kVlan:
      case Layer::kServiceVlan:
      case Layer::kOldServiceVlan: return vlan();
      case Layer::kOther: return stop(Skip::kNotIp);
      case Layer::kCutShort: return stop(Skip::kTruncated);
      default:
        packet_.visible_to_rss = false;
        out_of_line([&](Cursor& cursor) { layer_ = read_shim(layer_, cursor); });
    }
  }

  void ethernet() {
    const auto* header = cursor_.take<wire::Ethernet>();
    layer_ = header == nullptr ? Layer::kCutShort : layer_of(header->type.value());
  }

  void vlan() {
    const auto* tag = cursor_.take<wire::VlanTag>();
    if (tag == nullptr) return stop(Skip::kTruncated);
    if (packet_.vlan == 0) packet_.vlan = tag->id();
    layer_ = layer_of(tag->type.value());
  }

  [[gnu::always_inline]] void ipv4() {
    const auto* header = cursor_.peek<wire::Ipv4>();
    if (header == nullptr) return stop(Skip::kTruncated);
    if (header->version_and_length >> 4 != 4 || header->header_length() < sizeof *header) {
      return stop(Skip::kMalformed);
    }
    if (header->later_fragment() || header->more_fragments()) [[unlikely]] {
      name_datagram(header->id.value() ^ boost::endian::load_big_u32(header->source.data()));
      if (header->later_fragment()) return stop(Skip::kLaterFragment);
    }
    enter_ip(header->total_length.value());
    if (header->more_fragments()) mark_fragment();
    packet_.ip_id = header->id.value();
    cursor_.skip(header->header_length());
    transport(header->protocol, words_of(header->source), words_of(header->destination));
  }

  [[gnu::always_inline]] void ipv6() {
    const auto* header = cursor_.peek<wire::Ipv6>();
    if (header == nullptr) return stop(Skip::kTruncated);
    if (header->version_class_and_label.value() >> 28 != 6) return stop(Skip::kMalformed);
    const std::size_t payload_length = header->payload_length.value();
    enter_ip(payload_length == 0 ? 0 : payload_length + sizeof *header);
    packet_.ip_id = 0;
    cursor_.skip(sizeof *header);
    std::uint8_t next = header->next_header;
    while (is_extension(next) && !done_) next = extension(next);
    if (!done_) transport(next, words_of(header->source), words_of(header->destination));
  }

  static bool is_extension(std::uint8_t protocol) {
    return protocol == kHopByHop || protocol == kRouting || protocol == kFragment ||
           protocol == kAuthentication || protocol == kDestinationOptions;
  }

  std::uint8_t extension(std::uint8_t kind) {
    const auto* header = cursor_.peek<wire::Ipv6Extension>();
    if (header == nullptr || ++headers_ >= kMaxHeaders) {
      stop(header == nullptr ? Skip::kTruncated : Skip::kTooDeep);
      return kind;
    }
    packet_.visible_to_rss = false;
    std::size_t length = (header->length + std::size_t{1}) * 8;
    if (kind == kAuthentication) length = (header->length + std::size_t{2}) * 4;
    if (kind == kFragment) {
      length = sizeof *header;
      name_datagram(header->rest.value());
      if (header->more_fragments()) mark_fragment();
      if (header->later_fragment()) stop(Skip::kLaterFragment);
    }
    cursor_.skip(length);
    return header->next_header;
  }

  // Segmentation offload leaves the length zero: the packet then runs to the end of the frame.
  void enter_ip(std::size_t length) {
    packet_.ip_offset = static_cast<std::uint16_t>(cursor_.offset());
    if (packet_.tunnel == Tunnel::kNone) packet_.outer_ip_offset = packet_.ip_offset;
    packet_.fragmented = false;
    if (length != 0) end_ = cursor_.offset() + length;
  }

  // The outermost one counts, since its later fragments show no other.
  void name_datagram(std::uint32_t identification) {
    if (packet_.datagram == 0) packet_.datagram = identification | 1U << 31;
  }

  void mark_fragment() {
    packet_.fragmented = true;
    packet_.visible_to_rss = false;
  }

  [[gnu::always_inline]] void transport(std::uint8_t protocol, AddressWords source,
                                        AddressWords destination) {
    if (protocol == kTcpInIp) return tcp(source, destination);
    if (protocol == kUdpInIp) return udp(source, destination);
    std::optional<TunnelEntry> entry;
    if (protocol == kIpv4InIp || protocol == kIpv6InIp) entry = {Tunnel::kIpInIp, Layer::kAnyIp};
    if (protocol == kGreInIp) out_of_line([&](Cursor& cursor) { entry = read_gre(cursor); });
    if (!entry) return stop(Skip::kOtherProtocol);
    enter_tunnel(*entry);
  }

  [[gnu::always_inline]] void tcp(AddressWords source, AddressWords destination) {
    const auto* header = cursor_.peek<wire::Tcp>();
    if (header == nullptr) return stop(Skip::kTruncated);
    const std::size_t payload = cursor_.offset() + header->header_length();
    if (header->header_length() < sizeof *header || payload > end_) return stop(Skip::kMalformed);
    packet_.payload_size = static_cast<std::uint32_t>(end_ - payload);
    packet_.seq = header->seq.value();
    packet_.ack = header->ack.value();
    packet_.flags = {header->flags};
    cursor_.skip(sizeof *header);
    packet_.window_scale = packet_.flags.syn() ? window_scale_of(cursor_, payload) : 0;
    finish(Protocol::kTcp, source, header->source_port, destination, header->destination_port);
  }

  [[gnu::always_inline]] void udp(AddressWords source, AddressWords destination) {
    const auto* header = cursor_.take<wire::Udp>();
    if (header == nullptr) return stop(Skip::kTruncated);
    // A first fragment's header gives the length of the whole datagram.
    const std::size_t length = header->length.value();
    if (length != 0) {
      const std::size_t end = cursor_.offset() - sizeof *header + length;
      end_ = packet_.fragmented ? end : std::min(end, end_);
    }
    if (cursor_.offset() > end_) return stop(Skip::kMalformed);
    packet_.payload_size = static_cast<std::uint32_t>(end_ - cursor_.offset());
    if (enter_udp_tunnel(header->destination_port.value())) return;
    packet_.checksum = header->checksum.value();
    packet_.flags = {};
    finish(Protocol::kUdp, source, header->source_port, destination, header->destination_port);
  }

  bool enter_udp_tunnel(std::uint16_t port) {
    if (port != kVxlanPort && port != kGenevePort && port != kGtpPort) [[likely]] {
      return false;
    }
    std::optional<TunnelEntry> entry;
    out_of_line(
        [&](Cursor& cursor) { entry = read_udp_tunnel(port, packet_.payload_size, cursor); });
    if (!entry) return false;
    enter_tunnel(*entry);
    return true;
  }

  void enter_tunnel(const TunnelEntry& entry) {
    if (packet_.tunnel == Tunnel::kNone) packet_.tunnel = entry.tunnel;
    if (entry.network != 0) network_ = entry.network;
    packet_.visible_to_rss = false;
    layer_ = entry.inner;
  }

  // Directions alternate unpredictably, so the order of the sides is computed without a branch.
  [[gnu::always_inline]] void finish(Protocol protocol, AddressWords source, wire::Be16 source_port,
                                     AddressWords destination, wire::Be16 destination_port) {
    const std::uint16_t from = source_port.value();
    const std::uint16_t to = destination_port.value();
    const unsigned by_low =
        source.low == destination.low ? from > to : source.low > destination.low;
    const unsigned sender =
        source.high == destination.high ? by_low : source.high > destination.high;
    FlowKey& key = packet_.key;
    store(source, key.addresses[sender]);
    store(destination, key.addresses[1 - sender]);
    key.ports[sender] = from;
    key.ports[1 - sender] = to;
    key.network = network_;
    key.protocol = protocol;
    packet_.sender = static_cast<std::uint8_t>(sender);
    done_ = true;
  }

  void stop(Skip skip) {
    skip_ = skip;
    done_ = true;
  }

  // Lends a copy of the cursor, so that the walk's own state can stay in registers.
  template <typename Read>
  [[gnu::always_inline]] void out_of_line(Read read) {
    Cursor copy = cursor_;
    read(copy);
    cursor_ = copy;
  }

  Cursor cursor_;
  std::size_t end_;  // of the innermost packet so far, as it was on the wire
  Packet& packet_;
  Layer layer_ = Layer::kEthernet;
  std::optional<Skip> skip_;
  std::uint32_t network_ = 0;
  int headers_ = 0;
  bool done_ = false;
};

}  // namespace

std::optional<Skip> parse(const Frame& frame, Packet& packet) { return Walk(frame, packet).run(); }

}  // namespace flowsieve
