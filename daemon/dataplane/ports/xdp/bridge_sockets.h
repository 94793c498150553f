// One opening of a bridge of interfaces: the pools, and each side's program and sockets.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "daemon/dataplane/ports/xdp/bridge_setup.h"
#include "daemon/dataplane/ports/xdp/kernel_path.h"
#include "daemon/dataplane/ports/xdp/xdp_socket.h"

namespace flowsieve {

// What earlier openings have shown of an interface.
struct SideQuirks {
  unsigned least_queues = 0;
  bool stalled = false;  // it then sends as every driver can: by copying, on queue 0
};

class SideSockets {
 public:
  SideSockets(std::string name, const BridgeLayout& layout, std::size_t side,
              BridgeDescriptors::Side descriptors, const std::vector<MbufPool>& pools,
              const SideQuirks& quirks);

  XdpSocket& socket(unsigned queue) { return sockets_[queue]; }
  const Leases& leases() const { return leases_; }
  const Port::Traits& traits() const { return traits_; }
  std::string name() const { return present_name(name_, layout_.index); }
  const char* mode() const;
  std::uint64_t missed() const;

  // For one thread, four times a second. Says why these sockets no longer serve the interface, and
  // notes what the next ones should do otherwise.
  std::optional<std::string> find_fault(bool carrier, SideQuirks& quirks);

 private:
  struct Progress {
    std::uint32_t mark = 0;
    unsigned checks_without = 0;
  };

  bool cannot_send(bool carrier);

  std::string name_;
  BridgeLayout::Side layout_;
  Descriptor attachment_;
  Leases leases_;
  std::deque<XdpSocket> sockets_;
  Port::Traits traits_;
  std::vector<Progress> progress_;  // by transmit queue
};

class BridgeSockets {
 public:
  BridgeSockets(BridgeDescriptors opened, const std::vector<std::string>& names,
                const BySide<SideQuirks>& quirks);

  const BridgeLayout& layout() const { return layout_; }
  SideSockets& side(std::size_t index) { return sides_[index]; }

  // Leaves the traffic to the kernel from now on.
  void end_leases() const;

 private:
  BridgeLayout layout_;
  Mapping memory_;
  std::vector<MbufPool> pools_;
  std::deque<SideSockets> sides_;
};

}  // namespace flowsieve
