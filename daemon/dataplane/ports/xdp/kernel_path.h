// How a bridge between two of the kernel's interfaces fails open.
//
// Each interface gets the two programs of kernel_path.bpf.c. A tc filter counts every frame and
// sends it out of the other interface; it is never removed, and needs no process. Ahead of it, an
// XDP program diverts frames to the daemon, but only while the workers keep renewing a lease. So
// each frame takes exactly one of the two ways, and a daemon that is killed, stopped or stuck holds
// up nothing.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "core/time.h"
#include "daemon/dataplane/ports/interface.h"
#include "daemon/dataplane/ports/mapping.h"
#include "daemon/dataplane/ports/xdp/lease.h"
#include "io/system/posix.h"

namespace flowsieve {

// `tc filter del dev NAME ingress pref 49000` removes the kernel's path.
inline constexpr std::uint32_t kFilterPreference = 49000;

// Replaces the filter that was on `from`, and returns the map for a BypassCounter.
Descriptor install_kernel_path(const Interface& from, const Interface& to);

void remove_kernel_path(int from_index);

// The frames that one filter has taken.
class BypassCounter {
 public:
  explicit BypassCounter(const Descriptor& map) : count_(map, sizeof(std::uint64_t)) {}

  std::uint64_t read() const { return std::atomic_ref(*count_.at<std::uint64_t>()).load(); }

 private:
  Mapping count_;
};

// The XDP program of one interface. It stays while `attachment` is open in some process.
struct XdpProgram {
  XdpProgram(const Interface& interface, bool jumbo);

  void connect(unsigned queue, const Descriptor& socket) const;

  Descriptor sockets;
  Descriptor leases;
  Descriptor attachment;
  bool generic = false;  // the driver would not run the program, so the kernel does
};

// What the daemon shares with an XdpProgram.
class Leases {
 public:
  explicit Leases(const Descriptor& map) : memory_(map, kMaxQueues * sizeof(Lease)) {}

  // The program reads this cache line for every frame, so it is written only when it changes.
  void renew(unsigned queue, Instant until) const {
    const std::uint64_t end = std::chrono::nanoseconds(until.time_since_epoch()).count();
    const std::atomic_ref lease(memory_.at<Lease>()[queue].until);
    if (lease.load(std::memory_order_relaxed) != end) lease.store(end, std::memory_order_relaxed);
  }

  // Leaves the traffic to the kernel from now on.
  void end() const {
    for (Lease& lease : std::span(memory_.at<Lease>(), kMaxQueues))
      std::atomic_ref(lease.ended).store(1);
  }

  // One more than the highest queue on which a frame has found no lease.
  unsigned queues_wanted() const {
    unsigned count = kMaxQueues;
    while (count > 0 && std::atomic_ref(memory_.at<Lease>()[count - 1].wanted).load() == 0) --count;
    return count;
  }

 private:
  Mapping memory_;
};

}  // namespace flowsieve
