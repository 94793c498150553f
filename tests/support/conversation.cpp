#include "tests/support/conversation.h"

#include <algorithm>
#include <utility>

#include "core/packet/packet.h"

namespace flowsieve::test {

Conversation& Conversation::from(const std::string& address, std::uint16_t port) {
  addresses_[0] = address;
  ports_[0] = port;
  return *this;
}

Conversation& Conversation::to(const std::string& address, std::uint16_t port) {
  addresses_[1] = address;
  ports_[1] = port;
  return *this;
}

Conversation& Conversation::sequence_numbers(std::uint32_t client, std::uint32_t server) {
  next_seq_ = {client, server};
  return *this;
}

Conversation& Conversation::mss(std::size_t size) {
  mss_ = size;
  return *this;
}

Conversation& Conversation::at(Time time) {
  now_ = time;
  return *this;
}

Conversation& Conversation::wait(Duration pause) { return at(now_ + pause); }

Conversation& Conversation::syn() { return send(Direction::kToServer, TcpFlags::kSyn); }

Conversation& Conversation::syn_ack() {
  return send(Direction::kToClient, TcpFlags::kSyn | TcpFlags::kAck);
}

Conversation& Conversation::client(const Bytes& payload) {
  return send(Direction::kToServer, TcpFlags::kAck, payload);
}

Conversation& Conversation::server(const Bytes& payload) {
  return send(Direction::kToClient, TcpFlags::kAck, payload);
}

Conversation& Conversation::client_fin() {
  return send(Direction::kToServer, TcpFlags::kFin | TcpFlags::kAck);
}

Conversation& Conversation::server_fin() {
  return send(Direction::kToClient, TcpFlags::kFin | TcpFlags::kAck);
}

Conversation& Conversation::server_reset() {
  return send(Direction::kToClient, TcpFlags::kRst | TcpFlags::kAck);
}

Conversation& Conversation::stray(std::uint8_t flags, std::uint32_t seq_offset) {
  const auto kept = next_seq_;
  next_seq_[0] += seq_offset;
  send(Direction::kToServer, flags);
  next_seq_ = kept;
  return *this;
}

Conversation& Conversation::repeat(std::size_t index) {
  packets_.push_back(packets_.at(index));
  packets_.back().time = tick();
  return *this;
}

Conversation& Conversation::swap(std::size_t first, std::size_t second) {
  std::swap(packets_.at(first), packets_.at(second));
  std::swap(packets_[first].time, packets_[second].time);
  return *this;
}

Conversation& Conversation::lose(std::size_t index) {
  packets_.erase(packets_.begin() + static_cast<std::ptrdiff_t>(index));
  return *this;
}

Conversation& Conversation::only(Direction direction) {
  std::erase_if(packets_, [&](const Sent& sent) { return sent.direction != direction; });
  return *this;
}

Conversation& Conversation::mirrored() {
  for (const Sent& sent : std::exchange(packets_, {})) {
    packets_.push_back(sent);
    packets_.push_back({sent.ip_packet, sent.direction, sent.time + Duration{20}});
  }
  return *this;
}

Time Conversation::tick() { return std::exchange(now_, now_ + std::chrono::milliseconds{10}); }

Conversation& Conversation::send(Direction direction, std::uint8_t flags, const Bytes& payload) {
  const std::size_t us = index_of(direction);
  const std::size_t them = 1 - us;
  const TcpFlags set{flags};
  const bool is_tcp = protocol_ == Protocol::kTcp;
  // The MSS and the window scale.
  const Bytes options = set.syn() ? join({{2, 4}, be16(mss_), {1, 3, 3, 7}}) : Bytes{};
  Bytes segment = is_tcp ? join({be16(ports_[us]),
                                 be16(ports_[them]),
                                 be32(next_seq_[us]),
                                 be32(set.ack() ? next_seq_[them] : 0),
                                 {static_cast<std::uint8_t>((20 + options.size()) << 2), flags},
                                 be16(65535),
                                 be32(0),
                                 options,
                                 payload})
                         : test::udp(ports_[us], ports_[them], payload);
  next_seq_[us] += static_cast<std::uint32_t>(payload.size()) + set.syn() + set.fin();

  const auto number = static_cast<std::uint8_t>(protocol_);
  const Bytes checksum =
      be16(internet_checksum(join({address_bytes(addresses_[us]), address_bytes(addresses_[them]),
                                   be16(number), be16(segment.size()), segment})));
  std::ranges::copy(checksum, segment.begin() + (is_tcp ? 16 : 6));
  packets_.push_back(
      {ip(addresses_[us], addresses_[them], number, segment, next_id_++), direction, tick()});
  return *this;
}

Frames Conversation::frames(const Wrap& wrap) const {
  Frames all;
  for (const Sent& sent : packets_)
    all.push_back({wrap(sent.ip_packet, sent.direction), sent.time});
  return all;
}

Frames Conversation::frames() const {
  return frames([](const Bytes& packet, Direction) { return in_ethernet(packet); });
}

Frames merge(const std::vector<Frames>& parts) {
  Frames all;
  for (const Frames& part : parts) all.insert(all.end(), part.begin(), part.end());
  std::ranges::stable_sort(all, {}, &TestFrame::time);
  return all;
}

}  // namespace flowsieve::test
