#include "daemon/dataplane/ports/tap/tap_port.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <stdexcept>
#include <utility>

#include <fmt/core.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#include "daemon/dataplane/ports/buffers.h"
#include "daemon/dataplane/ports/doorbell.h"
#include "daemon/dataplane/ports/interface.h"
#include "daemon/dataplane/ports/mapping.h"
#include "daemon/journal/journal.h"

namespace flowsieve {
namespace {

// The kernel's virtio_net_hdr, whose own header is not C++.
struct OffloadHeader {
  std::uint8_t flags;
  std::uint8_t segment_kind;
  std::uint16_t header_size;
  std::uint16_t segment_size;
  std::uint16_t checksum_start;
  std::uint16_t checksum_offset;
};

// Before Linux 6.2, a socket that asks for that header is not given merged UDP at all.
bool kernel_reports_merging() {
  utsname system{};
  uname(&system);
  return strverscmp(system.release, "6.2") >= 0;
}

Link link_of_hardware(unsigned type) {
  return type == ARPHRD_ETHER || type == ARPHRD_LOOPBACK ? Link::kEthernet : Link::kRawIp;
}

class TapPort final : public Port {
 public:
  TapPort(const std::string& name, const PortOptions& options)
      : interface_(Interface::find(name)),
        buffers_(MbufPool::contiguous(buffers_in_transit(options.workers), kStride, kStampRoom)),
        socket_(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0)) {
    if (socket_.get() < 0)
      fail(errno == EPERM ? "that takes root, or CAP_NET_RAW" : error_text(errno));
    if ((ask(SIOCGIFFLAGS).ifr_flags & IFF_UP) == 0)
      fail(fmt::format("it is down; run 'ip link set {} up'", name));
    traits_.link = link_of_hardware(ask(SIOCGIFHWADDR).ifr_hwaddr.sa_family);
    traits_.stamped = true;
    map_ring();
    listen_to(interface_.index);
  }

  void receive(unsigned /*queue*/, Burst& burst, const Now& now) override {
    for (burst.size = 0; burst.size < kMaxBurst; next_ = (next_ + 1) % kSlots) {
      const Instant arrival = next_arrival(now);
      if (arrival == Instant::max() || arrival > now.until) break;
      if (!is_echo(next_slot())) {
        if (!buffers_.allocate({&burst.mbufs[burst.size], 1})) break;
        arrival_of(burst.mbufs[burst.size]) = arrival;
        copy(next_slot(), burst.mbufs[burst.size++]);
      }
      std::atomic_ref(next_header().tp_status).store(TP_STATUS_KERNEL, std::memory_order_release);
    }
    fill_frames(burst, traits_, now);
  }

  // The kernel stamps a packet with the time of day. After that has stepped, a stamp may seem to
  // lie ahead; the worker sees to those that lie too far back.
  Instant next_arrival(const Now& now) const override {
    tpacket2_hdr& header = next_header();
    if ((std::atomic_ref(header.tp_status).load(std::memory_order_acquire) & TP_STATUS_USER) == 0)
      return Instant::max();
    const Time stamp(std::chrono::seconds{header.tp_sec} + Duration{header.tp_nsec / 1000});
    const Instant arrival = now.clock + (stamp - now.time);
    if (arrival <= now.clock) return arrival;
    return std::min(arrival, std::chrono::floor<Duration>(std::chrono::steady_clock::now()));
  }

  bool notify(unsigned /*queue*/, Doorbell& doorbell) override {
    doorbell.watch(socket_.get());
    return true;
  }

  // The kernel resets its count of drops whenever that is read.
  std::optional<PortReport> report() override {
    missed_ += socket_option<tpacket_stats>(socket_, SOL_PACKET, PACKET_STATISTICS).tp_drops;
    return PortReport{
        interface_.name, "af_packet", 1,
        bound_index() == present_index() && InterfaceState::of(interface_.name).carrier, missed_};
  }

  bool watch() override {
    // An interface that goes down leaves an error, which keeps a worker awake until it is read.
    socket_option<int>(socket_, SOL_SOCKET, SO_ERROR);
    follow_name();
    return false;
  }

 private:
  static constexpr std::uint16_t kStampRoom = RTE_CACHE_LINE_MIN_SIZE;
  static constexpr unsigned kStride = 2368 + kStampRoom;  // leaves 2,048 bytes of data
  static constexpr std::size_t kSlot = 2176;              // likewise
  static constexpr std::size_t kBlock = 64 << 10;
  static constexpr std::size_t kRingSize = 32 << 20;
  static constexpr std::size_t kSlotsInBlock = kBlock / kSlot;
  static constexpr std::size_t kSlots = kRingSize / kBlock * kSlotsInBlock;

  std::uint8_t* next_slot() const {
    return ring_.at<std::uint8_t>(next_ / kSlotsInBlock * kBlock + next_ % kSlotsInBlock * kSlot);
  }

  tpacket2_hdr& next_header() const { return *reinterpret_cast<tpacket2_hdr*>(next_slot()); }

  void map_ring() {
    set_option(PACKET_VERSION, int{TPACKET_V2});
    set_option(PACKET_VNET_HDR, int{offload_headers_});
    set_option(PACKET_RX_RING, tpacket_req{kBlock, kRingSize / kBlock, kSlot, kSlots});
    ring_ = Mapping(socket_, kRingSize, 0, "cannot listen to " + interface_.name);
  }

  // Moves to whichever interface has the name now.
  void follow_name() {
    const int present = present_index();
    if (bound_index() == present) return;
    if (!std::exchange(lost_, true))
      log_warning(interface_.name + " is gone; the tap goes on when it is back");
    if (present == 0 || present == refused_index_) return;
    try {
      if (link_of_hardware(ask(SIOCGIFHWADDR).ifr_hwaddr.sa_family) != traits_.link)
        fail("it is now another kind of interface; restart the daemon");
      listen_to(present);
      lost_ = false;
      log_notice(interface_.name + " is back");
    } catch (const std::runtime_error& failure) {
      refused_index_ = present;
      log_warning(failure.what());
    }
  }

  void listen_to(int index) {
    // An interface that was only renamed would otherwise stay promiscuous.
    const packet_mreq before{.mr_ifindex = bound_index(), .mr_type = PACKET_MR_PROMISC};
    setsockopt(socket_.get(), SOL_PACKET, PACKET_DROP_MEMBERSHIP, &before, sizeof before);
    set_option(PACKET_ADD_MEMBERSHIP,
               packet_mreq{.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC});
    const sockaddr_ll address{
        .sll_family = AF_PACKET, .sll_protocol = htobe16(ETH_P_ALL), .sll_ifindex = index};
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
      fail(error_text(errno));
  }

  // Negative once that interface is deleted.
  int bound_index() const {
    sockaddr_ll address{};
    socklen_t size = sizeof address;
    getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size);
    return address.sll_ifindex;
  }

  int present_index() const { return static_cast<int>(if_nametoindex(interface_.name.c_str())); }

  // The loopback interface shows each packet on its way out, and again on its way in.
  static bool is_echo(const std::uint8_t* slot) {
    const auto& from =
        *reinterpret_cast<const sockaddr_ll*>(slot + TPACKET_ALIGN(sizeof(tpacket2_hdr)));
    return from.sll_hatype == ARPHRD_LOOPBACK && from.sll_pkttype == PACKET_OUTGOING;
  }

  void copy(const std::uint8_t* slot, rte_mbuf* mbuf) const {
    const auto& header = *reinterpret_cast<const tpacket2_hdr*>(slot);
    const bool ethernet = traits_.link == Link::kEthernet;
    const unsigned skipped =
        ethernet ? 0 : std::min<unsigned>(header.tp_net - header.tp_mac, header.tp_snaplen);
    mbuf->data_len = std::min<std::uint32_t>(header.tp_snaplen - skipped, buffers_.data_room());
    mbuf->pkt_len = header.tp_len - skipped;
    std::memcpy(data_of(mbuf), slot + header.tp_mac + skipped, mbuf->data_len);
    if (ethernet && (header.tp_status & TP_STATUS_VLAN_VALID) != 0) restore_tag(header, mbuf);
    if (!offload_headers_) return;
    OffloadHeader offload{};
    std::memcpy(&offload, slot + header.tp_mac - sizeof offload, sizeof offload);
    mbuf->ol_flags |= RTE_MBUF_F_RX_LRO;
    mbuf->tso_segsz = offload.segment_size != 0 ? offload.segment_size : Frame::kOneSegment;
  }

  // The kernel keeps the outermost one beside the frame.
  static void restore_tag(const tpacket2_hdr& header, rte_mbuf* mbuf) {
    constexpr std::size_t kAddresses = std::size_t{2} * ETH_ALEN;
    const std::array tag{htobe16(header.tp_vlan_tpid), htobe16(header.tp_vlan_tci)};
    rte_pktmbuf_prepend(mbuf, sizeof tag);
    std::uint8_t* start = data_of(mbuf);
    std::memmove(start, start + sizeof tag, kAddresses);
    std::memcpy(start + kAddresses, tag.data(), sizeof tag);
  }

  ifreq ask(unsigned long command) const {
    ifreq request{};
    if (control_interface(interface_.name, command, request) != 0) fail(error_text(errno));
    return request;
  }

  void set_option(int option, const auto& value) const {
    if (setsockopt(socket_.get(), SOL_PACKET, option, &value, sizeof value) != 0)
      fail(error_text(errno));
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(fmt::format("cannot listen to {}: {}", interface_.name, cause));
  }

  const Interface interface_;
  const MbufPool buffers_;
  const bool offload_headers_ = kernel_reports_merging();
  const Descriptor socket_;
  Mapping ring_;
  std::size_t next_ = 0;  // slot
  std::uint64_t missed_ = 0;
  bool lost_ = false;
  int refused_index_ = 0;
};

}  // namespace

std::unique_ptr<Port> open_kernel_tap(const std::string& name, const PortOptions& options) {
  return std::make_unique<TapPort>(name, options);
}

}  // namespace flowsieve
