#include "daemon/dataplane/ports/xdp/bridge_setup.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>
#include <linux/mman.h>
#include <sys/capability.h>

#include "daemon/dataplane/ports/xdp/kernel_path.h"
#include "daemon/dataplane/ports/xdp/offloads.h"
#include "daemon/dataplane/ports/xdp/xdp_socket.h"

namespace flowsieve {
namespace {

using Reply = PrivilegedProcess::Reply;

// Above this, drivers want a program that takes frames in pieces.
constexpr unsigned kLargestPlainMtu = 3000;

// Above this, a frame has more pieces than the kernel allows.
constexpr unsigned kLargestMtu = 32'000;

struct SetupRequest {
  enum Step : unsigned { kOpen, kInstallKernelPaths };

  Step step = kOpen;
  BySide<unsigned> least_queues{};
};

template <typename Plain>
std::string packed(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <typename Plain>
Plain unpacked(const std::string& bytes) {
  Plain value;
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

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
}

void check_mtu(const Interface& side, const Interface& other) {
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

// An interface whose name another has taken is out of the bridge, whether or not that other can be
// bridged. `with_paths` has the indexes of the two that the kernel forwards between.
void disconnect_if_superseded(const std::vector<std::string>& names, BySide<int>& with_paths) {
  const auto superseded = [&](std::size_t i) {
    return InterfaceState::of(names[i], with_paths[i]).index != with_paths[i] &&
           name_of_interface(with_paths[i]);
  };
  if (!superseded(0) && !superseded(1)) return;
  for (const int index : std::exchange(with_paths, {})) remove_kernel_path(index);
}

Reply install_both_paths(const BySide<Interface>& sides, BySide<int>& with_paths) {
  with_paths = {sides[0].index, sides[1].index};
  Reply reply;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    sides[i].bring_up();
    reply.descriptors.push_back(install_kernel_path(sides[i], sides[1 - i]));
  }
  return reply;
}

// Shared memory gets huge pages only when asked, where it has been touched, and before it is
// pinned.
void ask_for_huge_pages(std::span<std::uint8_t> memory) {
  for (std::size_t at = 0; at < memory.size(); at += kHugePageSize) memory[at] = 0;
  madvise(memory.data(), memory.size(), MADV_COLLAPSE);
}

Reply open_both_sides(const BySide<Interface>& sides, BySide<unsigned> least_queues,
                      unsigned workers) {
  check_mtu(sides[0], sides[1]);
  check_mtu(sides[1], sides[0]);
  BridgeLayout layout{.mtu = sides[0].mtu, .workers = workers};
  std::vector<XdpProgram> programs;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const Interface& side = sides[i];
    turn_off_altering_offloads(side.name);  // first, since drivers refuse XDP beside LRO
    side.bring_up();
    // For XDP, virtio adds queues on which sockets can receive but not send.
    const unsigned transmit = queues_of(side.name).transmit;
    const bool generic = programs.emplace_back(side, layout.jumbo()).generic;
    const QueueCounts reported = queues_of(side.name);
    const unsigned receive = std::min(std::max(reported.receive, least_queues[i]), kMaxQueues);
    layout.sides[i] = {
        .index = side.index,
        .reported = reported,
        .served = {receive, std::min({transmit, reported.transmit, receive, workers})},
        .veth = side.peer.has_value(),
        .generic = generic};
    if (side.peer) finish_frames_at_far_end(side, generic);
  }

  Descriptor file(checked(memfd_create("flowsieve-buffers", MFD_CLOEXEC), "memfd_create"));
  checked(ftruncate(file.get(), static_cast<off_t>(layout.file_size())),
          fmt::format("cannot make {} MiB of packet buffers, which count as a file for ulimit -f "
                      "and LimitFSIZE",
                      layout.file_size() >> 20));
  const Mapping pools(file, layout.file_size());
  ask_for_huge_pages(pools.bytes());
  Reply reply{packed(layout)};
  reply.descriptors.push_back(std::move(file));
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const BridgeLayout::Side& side = layout.sides[i];
    reply.descriptors.push_back(std::move(programs[i].attachment));
    reply.descriptors.push_back(std::move(programs[i].leases));
    for (unsigned queue = 0; queue < side.served.receive; ++queue) {
      reply.descriptors.push_back(
          XdpSocket::make(side.index, layout.pool_in(pools.bytes(), queue), side.ring_size()));
      programs[i].connect(queue, reply.descriptors.back());
    }
  }
  return reply;
}

Reply carry_out(const SetupRequest& request, const PortOptions& options, BySide<int>& with_paths) {
  disconnect_if_superseded(options.inputs, with_paths);
  const BySide<Interface> sides{Interface::find(options.inputs[0]),
                                Interface::find(options.inputs[1])};
  check_side(sides[0], sides[1]);
  check_side(sides[1], sides[0]);
  try {
    return request.step == SetupRequest::kOpen
               ? open_both_sides(sides, request.least_queues, options.workers)
               : install_both_paths(sides, with_paths);
  } catch (const std::system_error& error) {
    // The second is what locking too much memory gives.
    if (error.code() != std::errc::operation_not_permitted &&
        error.code() != std::errc::no_buffer_space) {
      throw;
    }
    refuse_bridge(
        "{}; a bridge takes root, or CAP_NET_ADMIN, CAP_NET_RAW, CAP_BPF and CAP_IPC_LOCK",
        error.what());
  }
}

std::vector<int> capabilities_for(const PortOptions& options) {
  std::vector kept{CAP_NET_ADMIN, CAP_NET_RAW, CAP_BPF, CAP_IPC_LOCK};
  // Some containers grant BPF only as a part of this.
  if (cap_get_bound(CAP_BPF) != 1) kept.push_back(CAP_SYS_ADMIN);
  // To find and enter the namespace of a veth's far end.
  for (const std::string& name : options.inputs) {
    if (Interface::find(name).peer) kept.insert(kept.end(), {CAP_SYS_ADMIN, CAP_SYS_PTRACE});
  }
  return kept;
}

}  // namespace

bool BridgeLayout::jumbo() const { return mtu > kLargestPlainMtu; }

std::span<std::uint8_t> BridgeLayout::pool_in(std::span<std::uint8_t> file, unsigned queue) const {
  return file.subspan(pool_offset(queue), pool_offset(queue + 1) - pool_offset(queue));
}

// A pool fills its sockets' rings, and has a share of what may be on its way through the workers.
std::size_t BridgeLayout::pool_offset(unsigned queue) const {
  const std::size_t share =
      std::max<std::size_t>(buffers_in_transit(workers) / pools(), 4 * kMaxBurst);
  std::size_t buffers = queue * share * (mtu / kLargestPlainMtu + 1);
  for (const Side& side : sides) {
    buffers += std::size_t{side.ring_size()} *
               (std::min(queue, side.served.receive) + std::min(queue, side.served.transmit));
  }
  return buffers * XdpSocket::kChunk;
}

BridgeSetup::BridgeSetup(const PortOptions& options)
    : process_("flowsieve-setup", capabilities_for(options),
               [&, with_paths = BySide<int>{}](const std::string& request) mutable {
                 return carry_out(unpacked<SetupRequest>(request), options, with_paths);
               }) {}

BridgeDescriptors BridgeSetup::open(BySide<unsigned> least_queues) const {
  Reply reply = process_.ask(packed(SetupRequest{SetupRequest::kOpen, least_queues}));
  auto next = std::make_move_iterator(reply.descriptors.begin());
  BridgeDescriptors opened{.layout = unpacked<BridgeLayout>(reply.bytes), .pools = *next++};
  for (std::size_t i = 0; i < opened.sides.size(); ++i) {
    opened.sides[i] = {.attachment = *next++, .leases = *next++};
    for (unsigned queue = 0; queue < opened.layout.sides[i].served.receive; ++queue)
      opened.sides[i].sockets.push_back(*next++);
  }
  return opened;
}

std::vector<Descriptor> BridgeSetup::install_kernel_paths() const {
  return process_.ask(packed(SetupRequest{SetupRequest::kInstallKernelPaths})).descriptors;
}

}  // namespace flowsieve
