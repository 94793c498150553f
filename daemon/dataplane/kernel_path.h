// How a bridge between two of the kernel's interfaces fails open.
//
// Each interface gets two small BPF programs. A tc filter sends every frame out of the other
// interface; it is never removed, and needs no process. Ahead of it, an XDP program diverts frames
// to the daemon, but only while the workers keep renewing a lease. So each frame takes
// exactly one of the two ways, and a daemon that is killed, stopped or stuck holds up nothing.
#pragma once

#include <cstdint>
#include <span>

#include "core/time.h"
#include "daemon/dataplane/interface.h"
#include "daemon/posix.h"

namespace flowsieve {

inline constexpr Duration kLease = std::chrono::milliseconds{500};

// Replaces the filter that an earlier daemon left on `from`.
void install_kernel_path(const Interface& from, const Interface& to);

// A queue's record, shared with the XDP program.
struct alignas(64) Lease {
  std::uint64_t until;  // nanoseconds on the steady clock; 0 before the first renewal
  std::uint64_t ended;
  std::uint64_t bypassed;
};

// The XDP program of one interface. It goes with this object, or with the process.
class Diversion {
 public:
  Diversion(const Interface& interface, bool jumbo);
  ~Diversion();
  Diversion(const Diversion&) = delete;
  Diversion& operator=(const Diversion&) = delete;

  void connect(unsigned queue, int socket) const;

  void renew(unsigned queue, Instant from) const;

  // Leaves the traffic to the kernel from now on.
  void end() const;

  // Frames that came after a lease had run out.
  std::uint64_t bypassed() const;

 private:
  Descriptor sockets_;
  Descriptor lease_map_;
  std::span<Lease> leases_;
  Descriptor attachment_;
};

}  // namespace flowsieve
