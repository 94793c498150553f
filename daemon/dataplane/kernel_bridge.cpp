// A bridge between two of the kernel's interfaces, on AF_XDP sockets.
//
// DPDK's net_af_xdp would attach a program of its own that outlives the process, hides its sockets
// from a worker that wants to sleep, carries no jumbo frames, and misses most of its drops.
#include <deque>
#include <stdexcept>

#include <fmt/core.h>

#include "daemon/dataplane/kernel_path.h"
#include "daemon/dataplane/port.h"
#include "daemon/dataplane/xdp_socket.h"

namespace flowsieve {
namespace {

// Past the first, drivers want a program that takes frames in pieces. Past the second, a frame has
// more pieces than the kernel allows.
constexpr unsigned kLargestPlainMtu = 3000;
constexpr unsigned kLargestMtu = 32'000;

// Few queues get deep rings, which carry them over a worker's pauses.
unsigned ring_size_for(const Interface& interface) { return interface.queues <= 4 ? 4096 : 1024; }

class XdpPort final : public Port {
 public:
  XdpPort(Interface interface, std::shared_ptr<const BufferPool> buffers)
      : interface_(std::move(interface)),
        buffers_(std::move(buffers)),
        diversion_(interface_, jumbo()) {
    traits_.receive_queues = traits_.transmit_queues = interface_.queues;
    traits_.unfinished_checksums = interface_.peer.has_value();
    interface_.make_transparent();
    for (unsigned queue = 0; queue < interface_.queues; ++queue) {
      sockets_.emplace_back(interface_, queue, *buffers_, ring_size_for(interface_), jumbo());
      diversion_.connect(queue, sockets_.back().descriptor());
    }
  }

  unsigned receive(unsigned queue, Mbufs mbufs, Instant alive_at) override {
    diversion_.renew(queue, alive_at);
    return sockets_[queue].receive(mbufs);
  }

  unsigned transmit(unsigned queue, Mbufs mbufs) override {
    return sockets_[queue].transmit(mbufs);
  }
  int descriptor(unsigned queue) const override { return sockets_[queue].descriptor(); }
  void hand_back() override { diversion_.end(); }

  PortReport report() override {
    PortReport report{interface_.name, "af_xdp", interface_.queues, interface_.has_carrier()};
    for (const XdpSocket& socket : sockets_) report.missed += socket.missed();
    report.bypassed = diversion_.bypassed();
    return report;
  }

 private:
  bool jumbo() const { return interface_.mtu > kLargestPlainMtu; }

  Interface interface_;
  std::shared_ptr<const BufferPool> buffers_;
  Diversion diversion_;
  std::deque<XdpSocket> sockets_;
};

template <typename... Values>
[[noreturn]] void refuse_bridge(fmt::format_string<Values...> cause, Values&&... values) {
  throw std::runtime_error("cannot bridge: " + fmt::format(cause, std::forward<Values>(values)...));
}

void check_side(const Interface& side, const Interface& other) {
  if (!side.ethernet) refuse_bridge("{} is not an Ethernet interface", side.name);
  if (side.address) {
    refuse_bridge(
        "{0} has the address {1}, which a bridge would cut off; remove it with 'ip "
        "address flush dev {0}', or listen with --tap {0}",
        side.name, *side.address);
  }
  if (side.index == other.index) refuse_bridge("both ports are {}", side.name);
  if (side.peer && !side.peer->other_namespace && side.peer->index == other.index) {
    refuse_bridge(
        "{} and {} are the two ends of one veth pair, so frames would loop; take one end "
        "each of two pairs",
        side.name, other.name);
  }
  if (side.mtu > other.mtu) {
    refuse_bridge(
        "{0} has an MTU of {1} and {2} of {3}, so large frames would be lost; make them "
        "equal, as with 'ip link set {2} mtu {1}'",
        side.name, side.mtu, other.name, other.mtu);
  }
  if (side.mtu > kLargestMtu) {
    refuse_bridge(
        "{0} has an MTU of {1}, and AF_XDP carries {2} at most; lower it, as with 'ip "
        "link set {0} mtu 9000'",
        side.name, side.mtu, kLargestMtu);
  }
}

Ports open_sides(const std::array<Interface, 2>& sides, unsigned workers) {
  unsigned count = buffers_in_transit(workers) * (sides[0].mtu / kLargestPlainMtu + 1);
  for (const Interface& side : sides) count += 2 * side.queues * ring_size_for(side);
  const auto buffers =
      std::make_shared<const BufferPool>(BufferPool::contiguous(count, XdpSocket::kChunk));
  Ports ports;
  for (const Interface& side : sides) ports.push_back(std::make_unique<XdpPort>(side, buffers));
  // Last, so that a start that fails leaves no path behind.
  install_kernel_path(sides[0], sides[1]);
  install_kernel_path(sides[1], sides[0]);
  return ports;
}

}  // namespace

Ports open_kernel_bridge(const DataplaneOptions& options) {
  const std::array sides{Interface::find(options.inputs[0]), Interface::find(options.inputs[1])};
  check_side(sides[0], sides[1]);
  check_side(sides[1], sides[0]);
  try {
    return open_sides(sides, options.workers);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::operation_not_permitted) throw;
    refuse_bridge(
        "{}; a bridge takes root, or CAP_NET_ADMIN, CAP_NET_RAW, CAP_BPF and CAP_IPC_LOCK",
        error.what());
  }
}

}  // namespace flowsieve
