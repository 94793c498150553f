// Listens to an interface of the kernel and takes nothing from it: the host keeps its traffic, and
// what the host sends is seen too.
#include <cstring>
#include <stdexcept>

#include <fmt/core.h>
#include <linux/if_packet.h>
#include <pcap/pcap.h>

#include "daemon/dataplane/interface.h"
#include "daemon/dataplane/port.h"
#include "daemon/offline/capture_format.h"

namespace flowsieve {
namespace {

class KernelTap final : public Port {
 public:
  KernelTap(const std::string& name, const DataplaneOptions& options)
      : interface_(Interface::find(name)),
        buffers_(BufferPool::contiguous(buffers_in_transit(options.workers), kStride)) {
    activate();
    const int link_type = pcap_datalink(capture_.get());
    const std::optional<Link> link = link_of(link_type);
    if (!link) fail(fmt::format("its link type, {}, is not supported", link_type));
    traits_.link = *link;
  }

  unsigned receive(unsigned /*queue*/, Mbufs mbufs, Instant /*alive_at*/) override {
    unsigned count = 0;
    pcap_pkthdr* header = nullptr;
    const u_char* bytes = nullptr;
    while (count < mbufs.size() && pcap_next_ex(capture_.get(), &header, &bytes) == 1) {
      if (!buffers_.allocate(mbufs.subspan(count, 1))) break;  // the pool covers every ring
      rte_mbuf* mbuf = mbufs[count++];
      mbuf->data_len = std::min<std::uint32_t>(header->caplen, buffers_.data_room());
      mbuf->pkt_len = header->len;
      std::memcpy(data_of(mbuf), bytes, mbuf->data_len);
    }
    return count;
  }

  int descriptor(unsigned /*queue*/) const override { return descriptor_; }

  // Asks the socket, since libpcap's handle belongs to a worker. Each answer resets the count.
  PortReport report() override {
    tpacket_stats stats{};
    socklen_t size = sizeof stats;
    getsockopt(descriptor_, SOL_PACKET, PACKET_STATISTICS, &stats, &size);
    missed_ += stats.tp_drops;
    return {interface_.name, "af_packet", 1, interface_.has_carrier(), missed_};
  }

 private:
  static constexpr unsigned kStride = 2368;  // leaves 2,048 bytes of data
  static constexpr int kKernelBufferSize = 32 << 20;

  void activate() {
    std::array<char, PCAP_ERRBUF_SIZE> error{};
    capture_.reset(pcap_create(interface_.name.c_str(), error.data()));
    if (!capture_) fail(error.data());
    pcap_t* capture = capture_.get();
    pcap_set_snaplen(capture, buffers_.data_room());
    pcap_set_promisc(capture, 1);
    pcap_set_immediate_mode(capture, 1);
    pcap_set_buffer_size(capture, kKernelBufferSize);
    const int result = pcap_activate(capture);
    if (result == PCAP_ERROR_PERM_DENIED) fail("that takes root, or CAP_NET_RAW");
    if (result == PCAP_ERROR_IFACE_NOT_UP) {
      fail(fmt::format("it is down; run 'ip link set {} up'", interface_.name));
    }
    if (result < 0) fail(pcap_geterr(capture));
    if (pcap_setnonblock(capture, 1, error.data()) != 0) fail(error.data());
    descriptor_ = pcap_get_selectable_fd(capture);
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw std::runtime_error(fmt::format("cannot listen to {}: {}", interface_.name, cause));
  }

  Interface interface_;
  BufferPool buffers_;
  std::unique_ptr<pcap_t, ReleaseWith<pcap_close>> capture_;
  int descriptor_ = -1;
  std::uint64_t missed_ = 0;
};

}  // namespace

std::unique_ptr<Port> open_kernel_tap(const std::string& name, const DataplaneOptions& options) {
  return std::make_unique<KernelTap>(name, options);
}

}  // namespace flowsieve
