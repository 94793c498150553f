#include "core/packet/encapsulation.h"

#include "core/packet/headers.h"

namespace flowsieve {
namespace {

// For a header of `length` bytes with an EtherType at `type_offset`.
Layer read_typed(Cursor& cursor, std::size_t type_offset, std::size_t length) {
  const auto* type = cursor.peek<wire::Be16>(type_offset);
  cursor.skip(length);
  return type == nullptr ? Layer::kCutShort : layer_of(type->value());
}

Layer read_ip_version(const Cursor& cursor) {
  const auto* first = cursor.peek<std::uint8_t>();
  if (first == nullptr) return Layer::kCutShort;
  switch (*first >> 4) {
    case 4: return Layer::kIpv4;
    case 6: return Layer::kIpv6;
    default: return Layer::kOther;
  }
}

// The address and control bytes are optional, and so is the protocol's first byte.
Layer read_ppp(Cursor& cursor) {
  const auto* first = cursor.peek<wire::Be16>();
  if (first != nullptr && first->value() == 0xff03) cursor.skip(2);
  // Serial links store Cisco's HDLC under PPP's link type.
  if (first != nullptr && (first->value() & 0x7fff) == 0x0f00) return read_typed(cursor, 2, 4);
  const auto* protocol = cursor.take<std::uint8_t>();
  if (protocol != nullptr && *protocol == 0) protocol = cursor.take<std::uint8_t>();
  if (protocol == nullptr) return Layer::kCutShort;
  return *protocol == 0x21 || *protocol == 0x57 ? Layer::kAnyIp : Layer::kOther;
}

// MPLS does not say what it carries. A pseudowire's control word starts with four zero bits.
Layer read_mpls(Cursor& cursor) {
  const auto* label = cursor.take<wire::Be32>();
  const auto* next = cursor.peek<std::uint8_t>();
  if (next == nullptr) return Layer::kCutShort;
  const bool bottom_of_stack = label->value() & 0x100;
  if (!bottom_of_stack) return Layer::kMpls;
  if (*next >> 4 != 0) return Layer::kAnyIp;
  cursor.skip(4);
  return Layer::kEthernet;
}

// Per-packet information: a header of any length, little-endian, that names the real link type.
Layer read_ppi(Cursor& cursor) {
  const auto* header = cursor.peek<std::array<std::uint8_t, 8>>();
  if (header == nullptr) return Layer::kCutShort;
  cursor.skip(boost::endian::load_little_u16(&(*header)[2]));
  return boost::endian::load_little_u32(&(*header)[4]) == 1 ? Layer::kEthernet : Layer::kOther;
}

Layer read_erspan3(Cursor& cursor) {
  const auto* flags = cursor.peek<wire::Be16>(10);
  if (flags == nullptr) return Layer::kCutShort;
  const bool has_subheader = flags->value() & 1;
  const bool carries_ip = (flags->value() >> 10 & 0x1f) == 2;
  cursor.skip(has_subheader ? 20 : 12);
  return carries_ip ? Layer::kAnyIp : Layer::kEthernet;
}

// Only the group policy extension, which has a flag of its own, uses the reserved fields.
std::optional<TunnelEntry> read_vxlan(Cursor& cursor) {
  const auto* header = cursor.take<wire::Overlay>();
  if (header == nullptr || header->reserved() != 0) return std::nullopt;
  const bool plain = header->first == 0x08 && header->second == 0 && header->type.value() == 0;
  const bool with_policy = header->first == 0x88 && (header->second & ~0x48) == 0;
  if (!plain && !with_policy) return std::nullopt;
  return TunnelEntry{Tunnel::kVxlan, Layer::kEthernet, header->network()};
}

std::optional<TunnelEntry> read_geneve(Cursor& cursor) {
  const auto* header = cursor.take<wire::Overlay>();
  if (header == nullptr || header->first >> 6 != 0 || (header->second & 0x3f) != 0)
    return std::nullopt;
  const Layer inner = layer_of(header->type.value());
  if (inner != Layer::kEthernet && inner != Layer::kIpv4 && inner != Layer::kIpv6)
    return std::nullopt;
  cursor.skip(std::size_t{4} * header->first);
  return TunnelEntry{Tunnel::kGeneve, inner, header->network()};
}

std::optional<TunnelEntry> read_gtp(Cursor& cursor, std::size_t payload_size) {
  constexpr std::uint8_t kUserData = 0xff;
  const auto* header = cursor.take<wire::Gtp>();
  if (header == nullptr || header->flags >> 4 != 3 || header->message_type != kUserData ||
      header->length.value() + sizeof(wire::Gtp) > payload_size) {
    return std::nullopt;
  }
  // The optional fields and each extension end in the type of the next extension.
  const bool has_extension = header->flags & 0x04;
  for (std::size_t length = (header->flags & 0x07) != 0 ? 4 : 0; length != 0;) {
    const auto* next_type = cursor.peek<std::uint8_t>(length - 1);
    cursor.skip(length);
    const auto* words = cursor.peek<std::uint8_t>();
    if (words == nullptr) return std::nullopt;
    length = has_extension && *next_type != 0 ? std::size_t{4} * *words : 0;
  }
  return TunnelEntry{Tunnel::kGtpU, Layer::kAnyIp};
}

}  // namespace

Layer read_link(Link link, Cursor& cursor) {
  switch (link) {
    case Link::kEthernet: return Layer::kEthernet;
    case Link::kRawIp: return Layer::kAnyIp;
    case Link::kLinuxCooked: return read_typed(cursor, 14, 16);
    case Link::kLinuxCooked2: return read_typed(cursor, 0, 20);
    case Link::kLoopback: cursor.skip(4); return Layer::kAnyIp;  // family numbers differ by system
    case Link::kPpi: return read_ppi(cursor);
    case Link::kPpp: return Layer::kPpp;
    case Link::kCiscoHdlc: return read_typed(cursor, 2, 4);
  }
  return Layer::kOther;
}

Layer read_shim(Layer layer, Cursor& cursor) {
  switch (layer) {
    case Layer::kAnyIp: return read_ip_version(cursor);
    case Layer::kMpls:
    case Layer::kMplsMulticast: return read_mpls(cursor);
    case Layer::kPppoe: cursor.skip(6); return Layer::kPpp;
    case Layer::kPpp: return read_ppp(cursor);
    case Layer::kErspan2: cursor.skip(8); return Layer::kEthernet;
    case Layer::kErspan3: return read_erspan3(cursor);
    case Layer::kFabricPath: cursor.skip(2); return Layer::kEthernet;
    case Layer::kCiscoMetadata: return read_typed(cursor, 6, 8);
    default: return Layer::kOther;
  }
}

std::optional<TunnelEntry> read_gre(Cursor& cursor) {
  constexpr std::uint16_t kChecksum = 0x8000;
  constexpr std::uint16_t kKey = 0x2000;
  constexpr std::uint16_t kSequence = 0x1000;
  constexpr std::uint16_t kAcknowledgment = 0x0080;  // PPTP
  const auto* header = cursor.take<wire::Gre>();
  if (header == nullptr) return std::nullopt;
  const std::uint16_t flags = header->flags.value();
  for (const std::uint16_t field : {kChecksum, kKey, kSequence, kAcknowledgment}) {
    if (flags & field) cursor.skip(4);
  }
  const Layer inner = layer_of(header->type.value());
  // ERSPAN type I shares type II's EtherType. It has neither a sequence number nor a header.
  if (inner == Layer::kErspan2 && !(flags & kSequence)) {
    return TunnelEntry{Tunnel::kErspan, Layer::kEthernet};
  }
  const bool mirrored = inner == Layer::kErspan2 || inner == Layer::kErspan3;
  return TunnelEntry{mirrored ? Tunnel::kErspan : Tunnel::kGre, inner};
}

std::optional<TunnelEntry> read_udp_tunnel(std::uint16_t destination_port, std::size_t payload_size,
                                           Cursor& cursor) {
  switch (destination_port) {
    case kVxlanPort: return read_vxlan(cursor);
    case kGenevePort: return read_geneve(cursor);
    case kGtpPort: return read_gtp(cursor, payload_size);
    default: return std::nullopt;
  }
}

}  // namespace flowsieve
