#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/packet/frame.h"
#include "daemon/dataplane/buffers.h"
#include "daemon/dataplane/options.h"
#include "daemon/dataplane/reports.h"

namespace flowsieve {

// Places in each of the two rings by which other workers hand a worker packets.
inline constexpr unsigned kHandOffRingSize = 4096;

// Buffers that may be on their way through the workers, and so in no port's queue.
inline unsigned buffers_in_transit(unsigned workers) {
  const unsigned in_rings = workers > 1 ? 2 * kHandOffRingSize : 0;
  constexpr unsigned kInHand = kCachedBuffers + 4 * unsigned{kMaxBurst};
  return (workers + 1) * kInHand + workers * in_rings;
}

// A source and sink of packets. Queue q, in either direction, belongs to worker q modulo the number
// of workers, and only that worker may use it.
class Port {
 public:
  struct Traits {
    unsigned receive_queues = 1;
    unsigned transmit_queues = 0;
    Link link = Link::kEthernet;
    bool can_wait = false;  // its source is a file or a program, which busy workers may hold back
    bool unfinished_checksums = false;  // senders leave them to a NIC that is not there
  };

  // Frames that `transmit` counted as sent, and that have not left after all.
  struct Unsent {
    std::uint64_t waiting = 0;
    std::uint64_t lost = 0;
  };

  virtual ~Port() = default;

  // Fills the first of `mbufs`, and says how many. An mbuf's pkt_len is the length on the wire.
  // `alive_at` is the last time at which every worker is known to have been running.
  virtual unsigned receive(unsigned queue, Mbufs mbufs, Instant alive_at) = 0;

  // Takes all of `mbufs`, and says how many were sent.
  virtual unsigned transmit(unsigned /*queue*/, Mbufs mbufs) {
    free_buffers(mbufs);
    return 0;
  }

  // For the worker of that number, whether it has a transmit queue or not.
  virtual Unsent unsent(unsigned /*worker*/) { return {}; }

  // Readable when the queue has packets; negative if the queue can only be polled.
  virtual int descriptor(unsigned /*queue*/) const { return -1; }

  // These are for the control thread.
  virtual PortReport report() = 0;
  virtual void watch() {}      // a few times a second, while workers use the port
  virtual void hand_back() {}  // to whatever carries the traffic without the daemon

  const Traits& traits() const { return traits_; }

 protected:
  Traits traits_;
};

using Ports = std::vector<std::unique_ptr<Port>>;

std::unique_ptr<Port> open_dpdk_tap(const std::string& name, const DataplaneOptions& options);
Ports open_dpdk_bridge(const DataplaneOptions& options);
std::unique_ptr<Port> open_kernel_tap(const std::string& name, const DataplaneOptions& options);

}  // namespace flowsieve
