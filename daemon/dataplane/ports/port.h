// All that a worker knows of where packets come from and go to. It needs no header of DPDK.
#pragma once

#include <array>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/pipeline/pipeline.h"

struct rte_mbuf;  // NOLINT(readability-identifier-naming): DPDK's

namespace flowsieve {

class Doorbell;

inline constexpr unsigned kMaxWorkers = 64;

// Frames of this MTU fit one buffer, with two VLAN tags and whatever header a driver adds. A larger
// MTU takes chains of buffers, for which many drivers leave their vector code.
inline constexpr std::uint16_t kOneBufferMtu = 2000;

enum class Attachment : std::uint8_t { kNone, kTap, kBridge, kRead };

inline constexpr std::array kAttachments{
    Named{Attachment::kNone, "none", "Not chosen yet"},
    Named{Attachment::kTap, "tap", "Listen to ports, and send nothing"},
    Named{Attachment::kBridge, "bridge", "Forward between two ports"},
    Named{Attachment::kRead, "read", "Replay captures"},
};
static_assert(in_enum_order(kAttachments));

struct PortOptions {
  Attachment attachment = Attachment::kNone;
  std::vector<std::string> inputs;  // ports, or captures
  unsigned workers = 1;

  // For DPDK devices.
  std::uint16_t mtu = kOneBufferMtu;
  std::uint32_t extra_buffers = 0;
  std::vector<std::string> eal;

  friend bool operator==(const PortOptions&, const PortOptions&) = default;
};

struct PortReport {
  std::string name;
  std::string driver;
  unsigned queues = 0;
  bool up = false;
  std::uint64_t missed = 0;            // lost before a worker saw them
  std::uint64_t bypassed = 0;          // forwarded by the kernel while no worker answered
  std::uint64_t buffer_shortages = 0;  // times that the driver found no free buffer to receive into
  std::string mode;                    // how the port is served, where there is more than one way
};

// A port may take the daemon for stuck once some worker has shown no sign of life for this long.
inline constexpr Duration kLongestSilence = std::chrono::milliseconds{500};

// What a worker reads from the clock, once a turn.
struct Now {
  Instant clock;
  Time time;
  Instant all_alive_at;  // the last time at which every worker is known to have been running
  Instant until = Instant::max();  // a stamped port holds back the packets that arrived later
};

using Mbufs = std::span<rte_mbuf*>;

// Packets on their way through a worker. A port fills the mbufs and the frames. An mbuf's `pkt_len`
// is its length on the wire, and the worker sets its `port` to the index of the port it came by.
struct Burst {
  std::size_t size = 0;
  std::array<rte_mbuf*, kMaxBurst> mbufs;
  std::array<Frame, kMaxBurst> frames;
  std::array<Outcome, kMaxBurst> outcomes;
};

// Queue q, in either direction, belongs to worker q modulo the number of workers, and only that
// worker may use it.
class Port {
 public:
  struct Traits {
    unsigned receive_queues = 1;
    unsigned transmit_queues = 0;
    Link link = Link::kEthernet;
    std::uint16_t segment_size = Frame::kUnknownSegments;  // of a frame whose mbuf does not say
    bool live = true;       // otherwise frames bring their own time, and no traffic can be held up
    bool stamped = false;   // it has one queue, and each mbuf says when its packet arrived
    bool steered = false;   // every packet comes on the queue of the worker that owns its flow
    bool can_wait = false;  // its source is a file or a program, which busy workers may hold back
    bool unfinished_checksums = false;  // senders leave them to a NIC that is not there
  };

  // Frames that `transmit` counted as sent, and that have not left after all.
  struct Unsent {
    std::uint64_t waiting = 0;
    std::uint64_t lost = 0;
  };

  virtual ~Port() = default;

  const Traits& traits() const { return traits_; }

  // These are for the workers.

  // Replaces what is in the burst.
  virtual void receive(unsigned queue, Burst& burst, const Now& now) = 0;

  // Of a stamped port: when the packet that it would give next arrived, if one is waiting.
  virtual Instant next_arrival(const Now& /*now*/) const { return Instant::max(); }

  // Only on a queue that exists. Takes all of `mbufs`, and says how many were sent.
  virtual unsigned transmit(unsigned /*queue*/, Mbufs /*mbufs*/) { std::terminate(); }

  // For the worker of that number, whether it has a transmit queue or not.
  virtual Unsent unsent(unsigned /*worker*/) { return {}; }

  // Has the queue's packets end a sleep on `doorbell`. False if the queue can only be polled.
  virtual bool notify(unsigned /*queue*/, Doorbell& /*doorbell*/) { return false; }

  // These are for the control thread.

  // Once the workers run. A port whose input has an end calls `on_end` there, from any thread.
  virtual void start(const std::function<void()>& /*on_end*/) {}

  // A few times a second. Says whether the port needs `reconfigure`.
  virtual bool watch() { return false; }

  // Only while the workers have left all ports and hold no packet. It may change any port's traits.
  virtual void reconfigure() {}

  // Takes in no more packets, if it can refuse them. Workers then empty its queues.
  virtual void stop() {}

  // After `stop`. Throws what kept the input from being read to its end.
  virtual void throw_failures() const {}

  // None from a port that stands for no device.
  virtual std::optional<PortReport> report() { return std::nullopt; }

 protected:
  Traits traits_;
};

using Ports = std::vector<std::unique_ptr<Port>>;

}  // namespace flowsieve
