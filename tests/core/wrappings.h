// Every way in which a conversation's IP packets may be carried.
#pragma once

#include <string>
#include <vector>

#include "core/packet/frame.h"
#include "core/packet/packet.h"
#include "tests/support/conversation.h"

namespace flowsieve::test {

struct Wrapping {
  std::string name;
  Wrap wrap;
  Tunnel tunnel = Tunnel::kNone;
  Link link = Link::kEthernet;
};

std::vector<Wrapping> all_wrappings();

Bytes in_vxlan(const Bytes& ip_packet, std::uint32_t network);

}  // namespace flowsieve::test
