// Finds the media of a call in a UDP flow. libndpi names such a flow after how it opens, or after
// its app, and takes a few bytes of any datagram for RTP.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/packet/frame.h"
#include "core/packet/packet.h"

namespace flowsieve {

class CallMedia {
 public:
  void see(const Frame& frame, const Packet& datagram);

  // Whether the flow has an RTP stream: bare, relayed by TURN, or in Zoom's wrapping.
  bool found() const { return found_; }

  // How many datagrams were no STUN message, and how many no DTLS record. Relayed ones count as
  // what they hold.
  std::uint64_t other_than_stun() const { return other_than_stun_; }
  std::uint64_t other_than_dtls() const { return other_than_dtls_; }

 private:
  struct Stream {
    std::uint32_t source;
    std::uint16_t sequence;
    std::uint8_t sender;
    std::uint8_t steps;
  };

  void follow(std::span<const std::uint8_t> header, std::uint8_t sender);

  std::vector<Stream> streams_;  // the latest few
  std::uint64_t other_than_stun_ = 0;
  std::uint64_t other_than_dtls_ = 0;
  bool found_ = false;
};

}  // namespace flowsieve
