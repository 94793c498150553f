// The steps of opening a bridge of interfaces that take privileges. They run in a process of their
// own, so that a daemon without capabilities can open the bridge again. That process reads no
// packet, and no request can turn it to interfaces other than the two that it was started with.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "daemon/dataplane/ports/interface.h"
#include "daemon/dataplane/ports/port.h"
#include "daemon/dataplane/ports/xdp/privileged_process.h"

namespace flowsieve {

template <typename T>
using BySide = std::array<T, 2>;

// The kernel keeps a record of each buffer of a pool for every socket on it. So that this grows
// only in step with the queues, a pool serves just the two sockets of one queue number.
struct BridgeLayout {
  struct Side {
    int index = 0;
    QueueCounts reported;  // by the driver
    QueueCounts served;    // there is a socket for each receive queue, and the first also transmit
    bool veth = false;
    bool generic = false;

    // Few queues get deep rings, which last through a worker's pauses. ice needs the smaller size.
    unsigned ring_size() const { return served.receive <= 4 ? 4096 : 2048; }
  };

  BySide<Side> sides;
  unsigned mtu = 0;
  unsigned workers = 0;

  bool jumbo() const;
  unsigned pools() const { return std::max(sides[0].served.receive, sides[1].served.receive); }

  // The pools lie end to end in one file.
  std::size_t file_size() const { return pool_offset(pools()); }
  std::span<std::uint8_t> pool_in(std::span<std::uint8_t> file, unsigned queue) const;

 private:
  std::size_t pool_offset(unsigned queue) const;
};

struct BridgeDescriptors {
  struct Side {
    Descriptor attachment;
    Descriptor leases;
    std::vector<Descriptor> sockets;  // not yet bound
  };

  BridgeLayout layout;
  Descriptor pools;
  BySide<Side> sides;
};

class BridgeSetup {
 public:
  // Forks, so it belongs before DPDK and the threads.
  explicit BridgeSetup(const PortOptions& options);

  // Attaches the XDP programs, which divert nothing yet. `least_queues` makes up for a driver that
  // reports too few.
  BridgeDescriptors open(BySide<unsigned> least_queues) const;

  // Lets the kernel forward between the interfaces. Returns the maps for their BypassCounters.
  std::vector<Descriptor> install_kernel_paths() const;

 private:
  PrivilegedProcess process_;
};

}  // namespace flowsieve
