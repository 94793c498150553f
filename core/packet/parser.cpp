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

// These put the smaller (address, port) on side 0 of the key, and return the source's side.
// Directions alternate unpredictably, so they take no branch.
[[gnu::always_inline]] inline std::uint8_t place_endpoints(const wire::Ipv4& ip, std::uint16_t from,
                                                           std::uint16_t to, FlowKey& key) {
  const auto endpoint = [](const std::array<std::uint8_t, 4>& address, std::uint16_t port) {
    return std::uint64_t{boost::endian::load_big_u32(address.data())} << 16 | port;
  };
  const auto place = [&](std::size_t side, std::uint64_t packed) {
    constexpr std::uint64_t kMapped = 0xffff'0000'0000;
    boost::endian::store_big_u64(key.addresses[side].bytes.data(), 0);
    boost::endian::store_big_u64(&key.addresses[side].bytes[8], kMapped | packed >> 16);
    key.ports[side] = static_cast<std::uint16_t>(packed);
  };
  const std::uint64_t source = endpoint(ip.source, from);
  const std::uint64_t destination = endpoint(ip.destination, to);
  const std::uint64_t swap = (source ^ destination) & -std::uint64_t{source > destination};
  place(0, source ^ swap);
  place(1, destination ^ swap);
  return source > destination;
}

[[gnu::always_inline]] inline std::uint8_t place_endpoints(const wire::Ipv6& ip, std::uint16_t from,
                                                           std::uint16_t to, FlowKey& key) {
  const auto word = [](const std::array<std::uint8_t, 16>& address, std::size_t at) {
    return boost::endian::load_big_u64(&address[at]);
  };
  const auto greater_at = [&](std::size_t at, unsigned if_equal) -> unsigned {
    const std::uint64_t source = word(ip.source, at);
    const std::uint64_t destination = word(ip.destination, at);
    return unsigned{source > destination} | (unsigned{source == destination} & if_equal);
  };
  const std::size_t sender = greater_at(0, greater_at(8, from > to));
  key.addresses[sender].bytes = ip.source;
  key.addresses[1 - sender].bytes = ip.destination;
  key.ports[sender] = from;
  key.ports[1 - sender] = to;
  return static_cast<std::uint8_t>(sender);
}

bool is_bare(const wire::Ipv4& ip) { return ip.version_and_length == 0x45 && !ip.is_fragment(); }
bool is_bare(const wire::Ipv6& ip) { return ip.version() == 6; }

// The IP header of a frame such as most are: no tag, option, fragment or tunnel. Otherwise null.
template <typename Ip>
[[gnu::always_inline]] inline const Ip* plain_header(const Frame& frame, Layer layer) {
  struct Start {
    wire::Ethernet ethernet;
    Ip ip;
    wire::Udp transport;  // or as much of TCP
  };
  const auto* start = Cursor(frame.bytes).peek<Start>();
  if (start == nullptr || frame.link != Link::kEthernet ||
      start->ethernet.type.value() != index_of(layer) || !is_bare(start->ip)) {
    return nullptr;
  }
  const bool plain = start->ip.protocol == kTcpInIp ||
                     (start->ip.protocol == kUdpInIp &&
                      !is_tunnel_port(start->transport.destination_port.value()));
  return plain ? &start->ip : nullptr;
}

// `fixed_headers` is what an MSS leaves out of an IP packet.
[[gnu::noinline]] void read_syn_options(Cursor options, std::size_t end, std::size_t fixed_headers,
                                        Packet& packet) {
  constexpr std::uint8_t kEnd = 0;
  constexpr std::uint8_t kNoOperation = 1;
  constexpr std::uint8_t kMss = 2;
  constexpr std::uint8_t kWindowScale = 3;
  constexpr std::uint8_t kGreatestShift = 14;
  packet.mtu = kNoMtu;
  while (options.offset() + 3 <= end) {
    const auto* option = options.peek<std::array<std::uint8_t, 3>>();
    if (option == nullptr) {
      // The capture's snap length took the rest.
      if (packet.mtu == kNoMtu) packet.mtu = kEthernetMtu;
      return;
    }
    const auto [kind, length, shift] = *option;
    if (kind == kEnd) return;
    if (kind == kWindowScale && packet.flags.opens())
      packet.window_scale = std::min(shift, kGreatestShift);
    if (const auto* mss = kind == kMss ? options.peek<wire::Be16>(2) : nullptr)
      packet.mtu = std::min<std::size_t>(mss->value() + fixed_headers, kNoMtu);
    options.skip(kind == kNoOperation ? 1 : std::max<std::size_t>(length, 2));
  }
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
  }

  // The same steps as `run` would take, at offsets that the compiler knows.
  [[gnu::always_inline]] std::optional<Skip> run_plain(const auto& ip) {
    cursor_.skip(sizeof(wire::Ethernet));
    enter(ip);
    cursor_.skip(sizeof ip);
    if (ip.protocol == kTcpInIp) {
      tcp(ip);
    } else if (const wire::Udp* header = udp()) {
      finish_udp(ip, *header);
    }
    return skip_;
  }

  [[gnu::always_inline]] std::optional<Skip> run(Link link) {
    if (link != Link::kEthernet) [[unlikely]] {
      out_of_line([&](Cursor& cursor) { layer_ = read_link(link, cursor); });
    }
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
    if (header->is_fragment()) [[unlikely]] {
      name_datagram(*header, header->id.value() << 8 | header->protocol);
      if (header->later_fragment()) {
        if (packet_.tunnel == Tunnel::kNone) packet_.outer_ip_offset = cursor_.offset();
        return stop(Skip::kLaterFragment);
      }
    }
    enter(*header);
    cursor_.skip(header->header_length());
    if (header->more_fragments()) mark_fragment();
    transport(header->protocol, *header);
  }

  [[gnu::always_inline]] void ipv6() {
    const auto* header = cursor_.peek<wire::Ipv6>();
    if (header == nullptr) return stop(Skip::kTruncated);
    if (header->version() != 6) return stop(Skip::kMalformed);
    enter(*header);
    cursor_.skip(sizeof *header);
    std::uint8_t next = header->protocol;
    while (is_extension(next) && !done_) next = extension(next, *header);
    if (!done_) transport(next, *header);
  }

  static bool is_extension(std::uint8_t protocol) {
    return protocol == kHopByHop || protocol == kRouting || protocol == kFragment ||
           protocol == kAuthentication || protocol == kDestinationOptions;
  }

  std::uint8_t extension(std::uint8_t kind, const wire::Ipv6& ip) {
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
      name_datagram(ip, header->rest.value());
      if (header->more_fragments()) mark_fragment();
      if (header->later_fragment()) stop(Skip::kLaterFragment);
    }
    cursor_.skip(length);
    return header->next_header;
  }

  void enter(const wire::Ipv4& header) {
    enter_ip(header.total_length.value());
    packet_.ip_id = header.id.value();
  }

  void enter(const wire::Ipv6& header) {
    const std::size_t payload_length = header.payload_length.value();
    enter_ip(payload_length == 0 ? 0 : payload_length + sizeof header);
    packet_.ip_id = 0;
  }

  // Segmentation offload leaves the length zero: the packet then runs to the end of the frame.
  void enter_ip(std::size_t length) {
    packet_.ip_offset = static_cast<std::uint16_t>(cursor_.offset());
    if (packet_.tunnel == Tunnel::kNone) packet_.outer_ip_offset = packet_.ip_offset;
    packet_.fragmented = false;
    if (length != 0) end_ = cursor_.offset() + length;
  }

  // In a tunnel the outermost fragmented datagram counts, since later fragments show only that.
  void name_datagram(const auto& ip, std::uint32_t identification) {
    if (packet_.datagram != 0) return;
    const std::array addresses{ip.source, ip.destination};
    packet_.datagram =
        XXH3_64bits_withSeed(&addresses, sizeof addresses, identification) | 1U << 31;
  }

  void mark_fragment() {
    packet_.fragmented = true;
    packet_.visible_to_rss = false;
  }

  [[gnu::always_inline]] void transport(std::uint8_t protocol, const auto& ip) {
    if (protocol == kTcpInIp) return tcp(ip);
    if (protocol == kUdpInIp) {
      const wire::Udp* header = udp();
      if (header != nullptr && !enter_udp_tunnel(header->destination_port.value()))
        finish_udp(ip, *header);
      return;
    }
    std::optional<TunnelEntry> entry;
    if (protocol == kIpv4InIp || protocol == kIpv6InIp) entry = {Tunnel::kIpInIp, Layer::kAnyIp};
    if (protocol == kGreInIp) out_of_line([&](Cursor& cursor) { entry = read_gre(cursor); });
    if (!entry) return stop(Skip::kOtherProtocol);
    enter_tunnel(*entry);
  }

  [[gnu::always_inline]] void tcp(const auto& ip) {
    const auto* header = cursor_.peek<wire::Tcp>();
    if (header == nullptr) return stop(Skip::kTruncated);
    const std::size_t payload = cursor_.offset() + header->header_length();
    if (header->header_length() < sizeof *header || payload > end_) return stop(Skip::kMalformed);
    packet_.payload_size = static_cast<std::uint32_t>(end_ - payload);
    packet_.seq = header->seq.value();
    packet_.ack = header->ack.value();
    packet_.flags = {header->flags};
    packet_.transport_offset = static_cast<std::uint16_t>(cursor_.offset());
    packet_.payload_offset = static_cast<std::uint16_t>(payload);
    cursor_.skip(sizeof *header);
    packet_.window_scale = 0;
    if (packet_.flags.syn())
      read_syn_options(cursor_, payload, sizeof ip + sizeof *header, packet_);
    finish(Protocol::kTcp, ip, *header);
  }

  // Null if the walk ends here.
  [[gnu::always_inline]] const wire::Udp* udp() {
    const auto* header = cursor_.take<wire::Udp>();
    if (header == nullptr) {
      stop(Skip::kTruncated);
      return nullptr;
    }
    // A first fragment's header gives the length of the whole datagram.
    if (const std::size_t length = header->length.value(); length != 0) {
      const std::size_t end = cursor_.offset() - sizeof *header + length;
      end_ = packet_.fragmented ? end : std::min(end, end_);
    }
    if (cursor_.offset() > end_) {
      stop(Skip::kMalformed);
      return nullptr;
    }
    packet_.payload_size = static_cast<std::uint32_t>(end_ - cursor_.offset());
    return header;
  }

  [[gnu::always_inline]] void finish_udp(const auto& ip, const wire::Udp& header) {
    packet_.checksum = header.checksum.value();
    packet_.transport_offset = static_cast<std::uint16_t>(cursor_.offset() - sizeof header);
    packet_.payload_offset = static_cast<std::uint16_t>(cursor_.offset());
    packet_.flags = {};
    finish(Protocol::kUdp, ip, header);
  }

  bool enter_udp_tunnel(std::uint16_t port) {
    if (!is_tunnel_port(port)) [[likely]] {
      return false;
    }
    Cursor inside = cursor_;  // what turns out to be no tunnel's header is payload
    const std::optional<TunnelEntry> entry = read_udp_tunnel(port, packet_.payload_size, inside);
    if (!entry) return false;
    cursor_ = inside;
    enter_tunnel(*entry);
    return true;
  }

  void enter_tunnel(const TunnelEntry& entry) {
    if (packet_.tunnel == Tunnel::kNone) packet_.tunnel = entry.tunnel;
    if (entry.network != 0) network_ = entry.network;
    packet_.visible_to_rss = false;
    layer_ = entry.inner;
  }

  [[gnu::always_inline]] void finish(Protocol protocol, const auto& ip, const auto& transport) {
    FlowKey& key = packet_.key;
    packet_.sender =
        place_endpoints(ip, transport.source_port.value(), transport.destination_port.value(), key);
    key.network = network_;
    key.protocol = protocol;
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

[[gnu::noinline]] std::optional<Skip> parse_any(const Frame& frame, Packet& packet) {
  return Walk(frame, packet).run(frame.link);
}

}  // namespace

std::optional<Skip> parse(const Frame& frame, Packet& packet) {
  if (const auto* ip = plain_header<wire::Ipv4>(frame, Layer::kIpv4))
    return Walk(frame, packet).run_plain(*ip);
  if (const auto* ip = plain_header<wire::Ipv6>(frame, Layer::kIpv6))
    return Walk(frame, packet).run_plain(*ip);
  return parse_any(frame, packet);
}

}  // namespace flowsieve
