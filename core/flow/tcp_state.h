// Follows a TCP connection just far enough to know where one flow ends and the next begins.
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
  void begin(const Packet& packet) { saw_handshake_ = packet.flags.syn(); }

  static std::uint32_t client_isn_of(const Packet& syn) {
    return syn.flags.ack() ? syn.ack - 1 : syn.seq;
  }

  // Takes a packet with the SYN flag, and says whether it begins a new connection on these ports.
  bool superseded_by(const Packet& syn, std::uint32_t client_isn) {
    if (!saw_handshake_) return true;
    if (client_isn_of(syn) == client_isn) return established_ && closed() && !syn.flags.ack();
    // On a live connection a stray SYN proves nothing until the server accepts it.
    if (syn.flags.ack()) return closing() || stray_syn_;
    stray_syn_ = true;
    return closing() || !established_;
  }

  void follow(const Packet& packet, Direction direction) {
    const std::size_t side = index_of(direction);
    const auto bit = static_cast<std::uint8_t>(1U << side);
    const bool heard = heard_ & bit;
    if (packet.flags.syn()) [[unlikely]] {
      if (heard) return;
    } else if (packet.flags.rst()) [[unlikely]] {
      reset_ |= heard ? near(next_[side], packet.seq) : answers(packet, next_[1 - side]);
      return;
    } else {
      established_ = true;
      if (packet.flags.fin()) finished_ |= bit;
    }
    if (!heard || seq_distance(next_[side], packet.seq_end()) > 0) next_[side] = packet.seq_end();
    heard_ |= bit;
  }

  bool established() const { return established_; }
  bool closed() const { return reset_ || finished_ == kBothSides; }

 private:
  static constexpr std::uint8_t kBothSides = 3;

  // An unscaled window. Doubting a true reset costs no more than a longer timeout.
  static bool near(std::uint32_t expected, std::uint32_t seq) {
    return std::abs(std::int64_t{seq_distance(expected, seq)}) <= UINT16_MAX;
  }

  bool answers(const Packet& reset, std::uint32_t peer_next) const {
    return heard_ == 0 || (reset.flags.ack() && near(peer_next, reset.ack));
  }

  bool closing() const { return reset_ || finished_ != 0; }

  std::array<std::uint32_t, 2> next_{};  // by direction
  std::uint8_t heard_ : 2 = 0;           // a bit for each direction
  std::uint8_t finished_ : 2 = 0;        // likewise
  bool saw_handshake_ : 1 = false;
  bool established_ : 1 = false;
  bool reset_ : 1 = false;
  bool stray_syn_ : 1 = false;
};

}  // namespace flowsieve
