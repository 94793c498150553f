// A UDP flow's first datagrams, each once and in the order in which they arrived.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/flow/observation.h"
#include "core/packet/packet.h"

namespace flowsieve {

class DatagramList {
 public:
  void clear() { count_ = data_count_ = 0; }

  // False for a mirror port's copy of an earlier one, and once the list is full.
  bool add(const Packet& packet, Direction direction, Instant now);

  std::size_t size(WindowKind kind) const {
    return kind == WindowKind::kPackets ? count_ : data_count_;
  }
  std::span<const Datagram> datagrams() const { return {datagrams_.data(), count_}; }

 private:
  // A copy follows its original within this many datagrams.
  static constexpr std::size_t kRecent = 16;

  bool holds_copy_of(Datagram datagram, std::uint32_t headers) const;

  std::uint8_t count_;
  std::uint8_t data_count_;
  std::uint32_t last_arrival_;                  // in microseconds, wrapping
  std::array<std::uint32_t, kRecent> headers_;  // the fields that a copy would share, in a ring
  std::array<Datagram, kMaxDatagrams> datagrams_;
};

}  // namespace flowsieve
