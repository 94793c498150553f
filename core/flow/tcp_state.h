// Follows a TCP connection just far enough to know where one flow ends and the next begins.
//
// These hold throughout:
// - Bits of `seen_` are only ever set. A connection never reopens: a new one is a new flow.
// - `next_[side]` is the highest sequence number after any segment from that side. It means
//   something only once that side is heard, and then never steps back.
// - It is established from the first segment that is neither a SYN nor a reset, and closed after a
//   FIN from each side or a reset whose numbers fit. A reset changes nothing else.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>

#include "core/flow/observation.h"
#include "core/packet/packet.h"

namespace flowsieve {

class TcpState {
 public:
  // Takes the flow's first packet, which `follow` must then see as well.
  void begin(const Packet& packet) { seen_ = packet.flags.syn() ? kHandshake : 0; }

  // For a flow whose handshake was seen before it last left the table.
  void resume() { seen_ = kHandshake | kEstablished; }

  // Folded to half its size, which is enough to tell a new connection from a repeated SYN.
  static std::uint16_t client_isn_of(const Packet& syn) {
    const std::uint32_t isn = syn.flags.ack() ? syn.ack - 1 : syn.seq;
    return static_cast<std::uint16_t>(isn ^ isn >> 16);
  }

  // Takes a packet with the SYN flag, and says whether it begins a new connection on these ports.
  bool superseded_by(const Packet& syn, std::uint16_t client_isn) {
    if (!saw(kHandshake)) return true;
    if (client_isn_of(syn) == client_isn) return established() && closed() && !syn.flags.ack();
    // On a live connection a stray SYN proves nothing until the server accepts it.
    if (syn.flags.ack()) return closing() || saw(kStraySyn);
    seen_ |= kStraySyn;
    return closing() || !established();
  }

  // Directions, FINs and bare ACKs follow no pattern, so only SYNs and resets take a branch.
  void follow(const Packet& packet, Direction direction) {
    const std::size_t side = index_of(direction);
    const bool heard = saw(kHeard << side);
    unsigned news = kHeard << side;
    if (packet.flags.syn()) [[unlikely]] {
      if (heard) return;
    } else if (packet.flags.rst()) [[unlikely]] {
      if (heard ? near(next_[side], packet.seq) : answers(packet, next_[1 - side])) seen_ |= kReset;
      return;
    } else {
      news |= kEstablished | unsigned{packet.flags.fin()} * kFinished << side;
    }
    const std::int32_t advance = seq_distance(next_[side], packet.seq_end());
    // Adds `advance` if it is positive, or if this is the side's first packet.
    next_[side] += advance & -(unsigned{advance > 0} | unsigned{!heard});
    seen_ |= news;
  }

  bool established() const { return saw(kEstablished); }
  // kReset is the greater number, so this is "a reset, or both FINs" in one comparison.
  bool closed() const { return (seen_ & (kReset | kBothFinished)) >= kBothFinished; }

 private:
  enum Seen : std::uint8_t {
    kHeard = 0x01,     // and the next bit: one for each direction
    kFinished = 0x04,  // likewise
    kBothHeard = 3 * kHeard,
    kBothFinished = 3 * kFinished,
    kReset = 0x10,
    kEstablished = 0x20,
    kHandshake = 0x40,
    kStraySyn = 0x80,
  };

  bool saw(unsigned any) const { return (seen_ & any) != 0; }

  // Within an unscaled TCP window. Ignoring a true reset costs no more than a longer timeout.
  static bool near(std::uint32_t expected, std::uint32_t seq) {
    return std::abs(std::int64_t{seq_distance(expected, seq)}) <= UINT16_MAX;
  }

  // For a reset from a side that has sent nothing else, such as the refusal of a SYN.
  bool answers(const Packet& reset, std::uint32_t peer_next) const {
    return !saw(kBothHeard) || (reset.flags.ack() && near(peer_next, reset.ack));
  }

  bool closing() const { return saw(kReset | kBothFinished); }

  std::array<std::uint32_t, 2> next_{};  // by direction
  std::uint8_t seen_ = 0;
};

}  // namespace flowsieve
