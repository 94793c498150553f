// One opening of a bridge of interfaces: the pools, and each side's program and sockets.
#pragma once

#include <algorithm>
#include <deque>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include <fmt/core.h>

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
              const SideQuirks& quirks)
      : name_(std::move(name)),
        layout_(layout.sides[side]),
        attachment_(std::move(descriptors.attachment)),
        leases_(descriptors.leases) {
    // The kernel would grant zero-copy under a generic program, and many drivers then send nothing.
    const bool copy = layout_.generic || quirks.stalled;
    for (unsigned queue = 0; queue < layout_.served.receive; ++queue) {
      const int error = sockets_
                            .emplace_back(std::move(descriptors.sockets[queue]), pools[queue],
                                          layout_.ring_size())
                            .bind(layout_.index, queue, layout.jumbo(), copy);
      if (error == EINVAL && queue > 0) {  // the driver has fewer queues than it says
        sockets_.pop_back();
        break;
      }
      if (error == 0) continue;
      throw std::runtime_error(fmt::format(
          "cannot open queue {} of {} with AF_XDP: {}{}", queue, name_, error_text(error),
          layout.jumbo() ? "; its jumbo MTU takes Linux 6.6, so lower that or bind the NIC to DPDK"
                         : ""));
    }
    traits_.receive_queues = sockets_.size();
    traits_.transmit_queues =
        quirks.stalled ? 1 : std::min(layout_.served.transmit, traits_.receive_queues);
    traits_.segment_size = Frame::kOneSegment;
    traits_.unfinished_checksums = layout_.veth;
    progress_.resize(traits_.transmit_queues);
  }

  XdpSocket& socket(unsigned queue) { return sockets_[queue]; }
  const Leases& leases() const { return leases_; }
  const Port::Traits& traits() const { return traits_; }
  std::string name() const { return present_name(name_, layout_.index); }

  const char* mode() const {
    if (layout_.generic) return "generic";
    return std::ranges::all_of(sockets_, &XdpSocket::zero_copy) ? "zero-copy" : "copy";
  }

  std::uint64_t missed() const {
    std::uint64_t sum = 0;
    for (const XdpSocket& socket : sockets_) sum += socket.missed();
    return sum;
  }

  // For one thread, four times a second. Says why these sockets no longer serve the interface, and
  // notes what the next ones should do otherwise.
  std::optional<std::string> find_fault(bool carrier, SideQuirks& quirks) {
    if (sockets_.front().lost_its_interface()) return "was removed for a moment";
    if (carrier && queues_of(name()) != layout_.reported) {
      quirks = {};
      return "has changed its queues";
    }
    if (const unsigned wanted = leases_.queues_wanted(); wanted > layout_.served.receive) {
      quirks.least_queues = wanted;
      return fmt::format("receives on queue {}, which its driver does not report", wanted - 1);
    }
    if (cannot_send(carrier)) {
      quirks.stalled = true;
      return "does not send the frames that it is given";
    }
    return std::nullopt;
  }

 private:
  static constexpr unsigned kChecksUntilStalled = 4;

  struct TransmitProgress {
    std::uint32_t mark = 0;
    unsigned checks_without = 0;
  };

  // Without a link, frames may wait for no fault of the sockets.
  bool cannot_send(bool carrier) {
    for (std::size_t queue = 0; queue < progress_.size(); ++queue) {
      const XdpSocket& socket = sockets_[queue];
      auto& [mark, checks_without] = progress_[queue];
      const std::uint32_t before = std::exchange(mark, socket.progress());
      const bool stuck = carrier && mark == before && socket.has_frames_waiting();
      checks_without = stuck ? checks_without + 1 : 0;
      if (checks_without >= kChecksUntilStalled || socket.has_invalid_frames()) return true;
    }
    return false;
  }

  std::string name_;
  BridgeLayout::Side layout_;
  Descriptor attachment_;
  Leases leases_;
  std::deque<XdpSocket> sockets_;
  Port::Traits traits_;
  std::vector<TransmitProgress> progress_;  // by transmit queue
};

class BridgeSockets {
 public:
  BridgeSockets(BridgeDescriptors opened, const std::vector<std::string>& names,
                const BySide<SideQuirks>& quirks)
      : layout_(opened.layout), memory_(opened.pools, layout_.file_size()) {
    // A cache for every worker in each of many pools would hold more than the pools have.
    const bool cached = layout_.pools() == 1;
    for (unsigned queue = 0; queue < layout_.pools(); ++queue) {
      pools_.push_back(
          MbufPool::within(layout_.pool_in(memory_.bytes(), queue), XdpSocket::kChunk, cached));
    }
    for (std::size_t i = 0; i < opened.sides.size(); ++i)
      sides_.emplace_back(names[i], layout_, i, std::move(opened.sides[i]), pools_, quirks[i]);
  }

  const BridgeLayout& layout() const { return layout_; }
  SideSockets& side(std::size_t index) { return sides_[index]; }

  // Leaves the traffic to the kernel from now on.
  void end_leases() const {
    for (const SideSockets& side : sides_) side.leases().end();
  }

 private:
  BridgeLayout layout_;
  Mapping memory_;
  std::vector<MbufPool> pools_;
  std::deque<SideSockets> sides_;
};

}  // namespace flowsieve
