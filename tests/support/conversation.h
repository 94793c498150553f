#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "core/flow/observation.h"
#include "core/time.h"
#include "tests/support/bytes.h"

namespace flowsieve::test {

inline constexpr Time kEpoch{std::chrono::seconds{1'700'000'000}};

struct TestFrame {
  Bytes bytes;
  Time time;
  std::size_t cut = 0;  // bytes that were on the wire and were not captured
};

using Frames = std::vector<TestFrame>;

// Puts an IP packet into a frame.
using Wrap = std::function<Bytes(const Bytes& ip_packet, Direction direction)>;

// Builds the packets of one flow, 10 ms apart, with right sequence numbers and checksums.
class Conversation {
 public:
  static Conversation tcp() { return Conversation(Protocol::kTcp); }
  static Conversation udp() { return Conversation(Protocol::kUdp); }

  // Each of these applies to the packets that follow.
  Conversation& from(const std::string& address, std::uint16_t port);
  Conversation& to(const std::string& address, std::uint16_t port);
  Conversation& sequence_numbers(std::uint32_t client, std::uint32_t server);
  Conversation& mss(std::size_t size);
  Conversation& at(Time time);
  Conversation& wait(Duration pause);

  Conversation& syn();
  Conversation& syn_ack();
  Conversation& handshake() { return syn().syn_ack().client(0); }
  Conversation& client(std::size_t size) { return client(Bytes(size, 'c')); }
  Conversation& server(std::size_t size) { return server(Bytes(size, 's')); }
  Conversation& client(const Bytes& payload);
  Conversation& server(const Bytes& payload);
  Conversation& client_fin();
  Conversation& server_fin();
  Conversation& close() { return client_fin().server_fin().client(0); }
  Conversation& server_reset();

  // A packet from the client that leaves the connection's own numbers alone.
  Conversation& stray(std::uint8_t flags, std::uint32_t seq_offset);

  // These edit the packets so far, which are numbered from 0.
  Conversation& repeat(std::size_t index);
  Conversation& repeat_last() { return repeat(packets_.size() - 1); }
  Conversation& swap(std::size_t first, std::size_t second);
  Conversation& lose(std::size_t index);
  Conversation& only(Direction direction);
  Conversation& mirrored();  // every packet twice

  Frames frames(const Wrap& wrap) const;
  Frames frames() const;  // in plain Ethernet

 private:
  struct Sent {
    Bytes ip_packet;
    Direction direction;
    Time time;
  };

  explicit Conversation(Protocol protocol) : protocol_(protocol) {}
  Conversation& send(Direction direction, std::uint8_t flags, const Bytes& payload = {});
  Time tick();

  Protocol protocol_;
  std::array<std::string, 2> addresses_{"192.0.2.1", "198.51.100.7"};  // by direction, the sender's
  std::array<std::uint16_t, 2> ports_{40000, 443};
  std::array<std::uint32_t, 2> next_seq_{1000, 900'000};
  std::size_t mss_ = 1460;
  std::uint16_t next_id_ = 1;
  Time now_ = kEpoch;
  std::vector<Sent> packets_;
};

// In order of time.
Frames merge(const std::vector<Frames>& parts);

}  // namespace flowsieve::test
