#include "tests/core/wrappings.h"

namespace flowsieve::test {
namespace {

using Carry = std::function<Bytes(const Bytes&)>;

Wrap either_way(const Carry& carry) {
  return [carry](const Bytes& packet, Direction) { return carry(packet); };
}

Bytes typed(const Bytes& packet) { return join({ether_type_of(packet), packet}); }

Bytes tagged(std::uint16_t tag_type, std::uint16_t id, const Bytes& rest) {
  return join({be16(tag_type), be16(id), rest});
}

Bytes in_ppp(const Bytes& packet) {
  return join({be16(packet[0] >> 4 == 6 ? 0x57 : 0x21), packet});
}

Bytes outer(std::uint8_t protocol, const Bytes& payload) {
  return in_ethernet(ip("203.0.113.1", "203.0.113.2", protocol, payload));
}

Bytes outer_udp(std::uint16_t port, const Bytes& payload) {
  return outer(17, udp(50123, port, payload));
}

std::vector<Wrapping> links() {
  const auto link = [](const char* name, Link kind, const Carry& carry) {
    return Wrapping{name, either_way(carry), Tunnel::kNone, kind};
  };
  return {
      link("RawIp", Link::kRawIp, [](const Bytes& p) { return p; }),
      link("Cooked", Link::kLinuxCooked,
           [](const Bytes& p) { return join({Bytes(14), typed(p)}); }),
      link("Cooked2", Link::kLinuxCooked2,
           [](const Bytes& p) { return join({ether_type_of(p), Bytes(18), p}); }),
      link("Loopback", Link::kLoopback, [](const Bytes& p) { return join({{30, 0, 0, 0}, p}); }),
      link("Ppp", Link::kPpp, [](const Bytes& p) { return join({{0xff, 0x03}, in_ppp(p)}); }),
      link("CiscoHdlc", Link::kCiscoHdlc,
           [](const Bytes& p) { return join({{0x0f, 0}, typed(p)}); }),
      link("HdlcAsPpp", Link::kPpp, [](const Bytes& p) { return join({{0x0f, 0}, typed(p)}); }),
      link("Ppi", Link::kPpi,
           [](const Bytes& p) { return join({{0, 0, 8, 0, 1, 0, 0, 0}, in_ethernet(p)}); }),
      link("Trailer", Link::kEthernet,
           [](const Bytes& p) { return join({in_ethernet(p), Bytes(22, 0xee)}); }),
  };
}

std::vector<Wrapping> tags() {
  const auto tag = [](const char* name, const Carry& carry) {
    return Wrapping{name, either_way([carry](const Bytes& p) { return ethernet(carry(p)); })};
  };
  return {
      tag("Vlan", [](const Bytes& p) { return tagged(0x8100, 5, typed(p)); }),
      tag("QinQ", [](const Bytes& p) { return tagged(0x88a8, 5, tagged(0x8100, 6, typed(p))); }),
      tag("CiscoMetadata", [](const Bytes& p) { return join({be16(0x8909), Bytes(6), typed(p)}); }),
      tag("FabricPath",
          [](const Bytes& p) { return join({be16(0x8903), be16(64), in_ethernet(p)}); }),
      tag("Mpls",
          [](const Bytes& p) { return join({be16(0x8847), be32(0x10040), be32(0x20140), p}); }),
      tag("Pseudowire",
          [](const Bytes& p) {
            return join({be16(0x8847), be32(0x20140), be32(0), in_ethernet(p)});
          }),
      tag("Pppoe",
          [](const Bytes& p) {
            return join({be16(0x8864), {0x11, 0, 0, 1}, be16(p.size() + 2), in_ppp(p)});
          }),
      {"VlanByDirection",
       [](const Bytes& p, Direction way) {
         return ethernet(tagged(0x8100, 5 + index_of(way), typed(p)));
       }},
  };
}

std::vector<Wrapping> tunnels() {
  const auto tunnel = [](const char* name, Tunnel kind, const Carry& carry) {
    return Wrapping{name, either_way(carry), kind};
  };
  return {
      tunnel("IpInIp", Tunnel::kIpInIp,
             [](const Bytes& p) { return outer(p[0] >> 4 == 6 ? 41 : 4, p); }),
      tunnel("Gre", Tunnel::kGre,
             [](const Bytes& p) { return outer(47, join({be16(0), typed(p)})); }),
      tunnel("GreWithKey", Tunnel::kGre,
             [](const Bytes& p) {
               return outer(47, join({be32(0x3000'6558), be32(7), be32(1), in_ethernet(p)}));
             }),
      tunnel("Erspan1", Tunnel::kErspan,
             [](const Bytes& p) { return outer(47, join({be32(0x88be), in_ethernet(p)})); }),
      tunnel("Erspan2", Tunnel::kErspan,
             [](const Bytes& p) {
               return outer(
                   47, join({be32(0x1000'88be), Bytes(12), ethernet(tagged(0x8100, 5, typed(p)))}));
             }),
      tunnel("Erspan3", Tunnel::kErspan,
             [](const Bytes& p) {
               return outer(47, join({be32(0x1000'22eb), Bytes(16), in_ethernet(p)}));
             }),
      tunnel("Vxlan", Tunnel::kVxlan, [](const Bytes& p) { return in_vxlan(p, 42); }),
      tunnel("Geneve", Tunnel::kGeneve,
             [](const Bytes& p) {
               return outer_udp(6081,
                                join({be32(0x0200'6558), be32(42 << 8), Bytes(8), in_ethernet(p)}));
             }),
      tunnel("Gtp", Tunnel::kGtpU,
             [](const Bytes& p) {
               return outer_udp(2152, join({{0x30, 0xff}, be16(p.size()), be32(9), p}));
             }),
      tunnel("GtpWithExtension", Tunnel::kGtpU,
             [](const Bytes& p) {
               return outer_udp(
                   2152,
                   join({{0x34, 0xff}, be16(p.size() + 8), be32(9), be32(0x85), {1, 0, 9, 0}, p}));
             }),
  };
}

}  // namespace

Bytes in_vxlan(const Bytes& ip_packet, std::uint32_t network) {
  return outer_udp(4789, join({be32(0x0800'0000), be32(network << 8), in_ethernet(ip_packet)}));
}

std::vector<Wrapping> all_wrappings() {
  std::vector<Wrapping> all;
  for (const auto& group : {links(), tags(), tunnels()})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

}  // namespace flowsieve::test
