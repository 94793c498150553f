#include "cli/labels/dpi_packet.h"

#include <algorithm>
#include <array>

#include <netinet/in.h>

#include "core/packet/headers.h"

namespace flowsieve {
namespace {

// A merged frame may be longer than an IP header can say.
constexpr std::uint32_t kLongestShownPayload = 65'000;

constexpr std::uint16_t kNetbiosDatagramPort = 138;

// An application's message, of which `kept` may be just the start.
struct Message {
  std::span<const std::uint8_t> kept;
  std::size_t size;

  std::size_t number_at(std::size_t at) const { return boost::endian::load_big_u16(&kept[at]); }

  // Without the length that goes before a message on TCP.
  Message unframed() const { return kept.size() < 2 ? *this : Message{kept.subspan(2), size - 2}; }
};

// By the four counts of records: there is some record, and each takes five bytes or more.
bool is_dns(Message message) {
  if (message.kept.size() < 12) return false;
  const std::size_t records =
      message.number_at(4) + message.number_at(6) + message.number_at(8) + message.number_at(10);
  return records > 0 && records < 256 && 12 + 5 * records <= message.size;
}

bool is_ntp(Message message) {
  if (message.kept.size() < 4 || message.size % 4 != 0) return false;
  const unsigned version = message.kept[0] >> 3 & 7;
  const unsigned mode = message.kept[0] & 7;
  if (version < 1 || version > 4) return false;
  if (mode == 6) return message.kept[2] == 0;                          // control: a low sequence
  if (mode == 7) return message.kept[2] == 2 || message.kept[2] == 3;  // private: ntpd's own
  return message.size >= 48 && message.kept[1] <= 16;                  // the stratum
}

bool is_stun(Message message) {
  if (message.kept.size() < 8 || message.number_at(2) + 20 != message.size) return false;
  const bool has_cookie = message.number_at(4) == 0x2112 && message.number_at(6) == 0xa442;
  // RFC 3489 has no cookie.
  const bool binds = message.number_at(0) == 0x0001 || message.number_at(0) == 0x0101;
  return has_cookie || binds;
}

// An IPv6 packet, or one of the two indicators that may go before it.
bool is_teredo(Message message) {
  if (message.kept.size() < 6) return false;
  return message.number_at(0) <= 1 ||
         (message.kept[0] >> 4 == 6 && message.number_at(4) + 40 <= message.size);
}

struct TrustedPort {
  std::uint16_t port;
  bool (*fits)(Message);  // null where no payload tells the protocol
};

// On these ports libndpi names a flow with little or no regard to its payload.
constexpr std::array<TrustedPort, 9> kTrustedPorts{{
    {20, nullptr},  // FTP data
    {53, is_dns},
    {123, is_ntp},
    {1719, nullptr},  // H.323
    {3544, is_teredo},
    {5001, nullptr},  // TargusDataspeed
    {5201, nullptr},
    {5353, is_dns},
    {5355, is_dns},
}};

// Such a port is shown only with a payload that fits it. Its stand-in is near, because libndpi
// tells the directions apart by which port is the greater.
void hide_if_misleading(wire::Be16& port, Message message) {
  const auto* trusted = std::ranges::find(kTrustedPorts, port.value(), &TrustedPort::port);
  if (trusted != kTrustedPorts.end() && (trusted->fits == nullptr || !trusted->fits(message)))
    port.set(trusted->port - 1);
}

// A private address, unless the true one is a group's or is unset, as some protocols demand.
template <std::size_t kSize>
void hide_address(std::array<std::uint8_t, kSize>& address, std::uint32_t host) {
  if (address[0] == 0 || address[0] >= (kSize == 4 ? 224 : 255)) return;
  address = {};
  boost::endian::store_big_u32(&address[kSize - 4], host);
  address[0] = kSize == 4 ? 10 : 0xfd;
}

template <typename Ip>
Ip& copy_ip_header(const Frame& frame, const Packet& packet, std::uint32_t flow_number,
                   std::vector<std::uint8_t>& out) {
  std::ranges::copy(frame.bytes.subspan(packet.ip_offset, sizeof(Ip)), out.begin());
  Ip& ip = *reinterpret_cast<Ip*>(out.data());
  ip.protocol = packet.key.protocol == Protocol::kTcp ? IPPROTO_TCP : IPPROTO_UDP;
  // A NetBIOS datagram is known by its repeating the sender's address.
  if (packet.key.ports[packet.sender] == kNetbiosDatagramPort) return ip;
  hide_address(ip.source, 2 * flow_number + packet.sender);
  hide_address(ip.destination, 2 * flow_number + 1 - packet.sender);
  return ip;
}

}  // namespace

std::span<const std::uint8_t> kept_payload(const Frame& frame, const Packet& packet) {
  std::size_t end = std::size_t{packet.payload_offset} + packet.payload_size;
  if (packet.fragmented) {  // a trailer may follow it
    const std::uint8_t* ip = &frame.bytes[packet.ip_offset];
    end = std::min(end, packet.ip_offset + (*ip >> 4 == 4 ? boost::endian::load_big_u16(ip + 2)
                                                          : boost::endian::load_big_u16(ip + 4) +
                                                                sizeof(wire::Ipv6)));
  }
  end = std::min(end, frame.bytes.size());
  return frame.bytes.first(end).subspan(std::min<std::size_t>(packet.payload_offset, end));
}

bool holds_stun_message(const Frame& frame, const Packet& packet) {
  const Message message{kept_payload(frame, packet), packet.payload_size};
  return is_stun(message) || (packet.key.protocol == Protocol::kTcp && is_stun(message.unframed()));
}

void build_dpi_packet(const Frame& frame, const Packet& packet, std::uint32_t flow_number,
                      std::vector<std::uint8_t>& out) {
  const bool is_ipv4 = frame.bytes[packet.ip_offset] >> 4 == 4;
  const bool is_tcp = packet.key.protocol == Protocol::kTcp;
  const std::size_t transport_at = is_ipv4 ? sizeof(wire::Ipv4) : sizeof(wire::Ipv6);
  const std::size_t transport_size = is_tcp ? sizeof(wire::Tcp) : sizeof(wire::Udp);
  const std::size_t payload_size = std::min(packet.payload_size, kLongestShownPayload);
  out.assign(transport_at + transport_size + payload_size, 0);

  if (is_ipv4) {
    auto& ip = copy_ip_header<wire::Ipv4>(frame, packet, flow_number, out);
    ip.version_and_length = 0x45;
    ip.total_length.set(out.size());
    ip.fragment.set(0);
  } else {
    copy_ip_header<wire::Ipv6>(frame, packet, flow_number, out)
        .payload_length.set(transport_size + payload_size);
  }

  const Message message{kept_payload(frame, packet), packet.payload_size};
  std::uint8_t* transport = &out[transport_at];
  std::copy_n(&frame.bytes[packet.transport_offset], transport_size, transport);
  std::copy_n(message.kept.data(), std::min(message.kept.size(), payload_size),
              transport + transport_size);
  const auto hide_ports = [](auto& header, Message evidence) {
    hide_if_misleading(header.source_port, evidence);
    hide_if_misleading(header.destination_port, evidence);
  };
  if (is_tcp) {
    auto& tcp = *reinterpret_cast<wire::Tcp*>(transport);
    tcp.data_offset = 0x50;
    // Some clients send the length in a segment of its own.
    hide_ports(tcp, is_dns(message) ? message : message.unframed());
  } else {
    auto& udp = *reinterpret_cast<wire::Udp*>(transport);
    udp.length.set(transport_size + payload_size);
    hide_ports(udp, message);
  }
}

}  // namespace flowsieve
