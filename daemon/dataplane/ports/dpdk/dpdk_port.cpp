#include "daemon/dataplane/ports/dpdk/dpdk_port.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <stdexcept>
#include <string_view>

#include <fmt/core.h>
#include <rte_dev.h>
#include <rte_errno.h>
#include <rte_ethdev.h>

#include "daemon/dataplane/ports/buffers.h"
#include "daemon/dataplane/ports/eal.h"
#include "daemon/dataplane/ports/steering.h"
#include "daemon/journal/journal.h"

namespace flowsieve {
namespace {

constexpr unsigned kReceiveDescriptors = 4096;

// Drivers keep a few buffers beside a queue's descriptors, to refill them in bulk.
constexpr unsigned kRefillBuffers = 256;

// A port's transmit queues hold buffers of the other port, so no pool goes before both have closed.
using SharedPools = std::shared_ptr<std::vector<MbufPool>>;

// Gives the device's buffers back, also when its start fails halfway.
struct OpenDevice {
  explicit OpenDevice(std::uint16_t port_id) : id(port_id) {}
  ~OpenDevice() {
    rte_eth_dev_stop(id);
    rte_eth_dev_close(id);
  }
  OpenDevice(const OpenDevice&) = delete;
  OpenDevice& operator=(const OpenDevice&) = delete;

  const std::uint16_t id;
};

class DpdkPort final : public Port {
 public:
  DpdkPort(const std::string& name, const PortOptions& options, SharedPools pools)
      : name_(device_of(name)), pools_(std::move(pools)), device_(find(name)) {
    describe();
    traits_.receive_queues = queues_for(options.workers);
    traits_.can_wait = !is_pci();
    traits_.transmit_queues = std::min<unsigned>(traits_.receive_queues, info_.max_tx_queues);
    if (options.attachment == Attachment::kBridge) {
      if (traits_.transmit_queues == 0)
        throw std::runtime_error(fmt::format("{} cannot send, so it can only be a --tap", name_));
      traits_.segment_size = Frame::kOneSegment;  // what a bridge receives, it can send
    }
    configure(options);
    receive_size_ = std::min(kReceiveDescriptors,
                             std::bit_floor(kMostReceiveBuffers / buffers_per_descriptor()));
    require(rte_eth_dev_adjust_nb_rx_tx_desc(device_.id, &receive_size_, &transmit_size_),
            "size its queues");
  }

  unsigned transmit_descriptors() const { return traits_.transmit_queues * transmit_size_; }

  // `held_by_far_port` buffers may wait in the transmit queues of the bridge's other port.
  void bring_up(const PortOptions& options, unsigned held_by_far_port) {
    const unsigned each_queue = receive_size_ * buffers_per_descriptor() + kRefillBuffers;
    const unsigned spare = held_by_far_port + buffers_in_transit(options.workers);
    rte_mempool* pool =
        make_pool(traits_.receive_queues * each_queue + spare + options.extra_buffers);
    set_up_queues(pool);
    require(rte_eth_dev_start(device_.id), "start");
    // A driver that has emptied its pool starts without complaint, and never receives.
    if (const unsigned left = rte_mempool_avail_count(pool); left < spare) {
      throw std::runtime_error(fmt::format(
          "the driver of {} took {} of its {} packet buffers, which leaves too few for traffic: "
          "raise dataplane.extra_buffers by {} or more",
          name_, pool->size - left, pool->size, spare - left));
    }
    become_promiscuous();
    if (uses_rss()) redirect_to(options.workers);
  }

  void receive(unsigned queue, Burst& burst, const Now& now) override {
    burst.size = rte_eth_rx_burst(device_.id, queue, burst.mbufs.data(), kMaxBurst);
    fill_frames(burst, traits_, now);
  }

  unsigned transmit(unsigned queue, Mbufs mbufs) override {
    std::size_t fit = 0;
    for (rte_mbuf*& mbuf : mbufs) {
      if (mbuf->ol_flags & RTE_MBUF_F_RX_VLAN_STRIPPED) [[unlikely]]
        ++untagged_;
      // Some devices receive more than their MTU. A driver would send only a chain's first buffer.
      if (mbuf->nb_segs == 1 || sends_chains_) std::swap(mbufs[fit++], mbuf);
    }
    if (fit < mbufs.size()) [[unlikely]]
      too_long_ += mbufs.size() - fit;
    const unsigned sent = rte_eth_tx_burst(device_.id, queue, mbufs.data(), fit);
    free_buffers(mbufs.subspan(sent));
    return sent;
  }

  std::optional<PortReport> report() override {
    read_statistics();
    rte_eth_link link{};
    const bool up =
        rte_eth_link_get_nowait(device_.id, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
    return PortReport{.name = name_,
                      .driver = info_.driver_name,
                      .queues = traits_.receive_queues,
                      .up = up,
                      .missed = statistics_.imissed + statistics_.ierrors,
                      .buffer_shortages = statistics_.rx_nombuf};
  }

  // Logs the causes of loss that the counters cannot tell apart: at first, and whenever one has
  // grown tenfold.
  bool watch() override {
    read_statistics();
    const std::array<std::pair<std::uint64_t, const char*>, kLossCauses> losses{{
        {statistics_.ierrors, "frames that came damaged, or longer than dataplane.mtu allows"},
        {too_long_, "frames that were too long to send; see dataplane.mtu"},
        {statistics_.oerrors, "frames that the device failed to send"},
        {untagged_, "frames sent without their VLAN tag, which the other port had stripped"},
    }};
    for (std::size_t i = 0; i < losses.size(); ++i) {
      const auto& [count, what] = losses[i];
      if (count <= 10 * logged_losses_[i]) continue;
      logged_losses_[i] = count;
      log_warning(fmt::format("{}: {}: {} so far", name_, what, count));
    }
    return false;
  }

 private:
  static constexpr std::size_t kLossCauses = 4;

  // A device that fails does not fail DPDK's start.
  static std::uint16_t find(const std::string& name) {
    rte_dev_iterator devices{};
    const bool named = rte_eth_iterator_init(&devices, device_of(name).c_str()) == 0;
    const std::uint16_t id = named ? rte_eth_iterator_next(&devices) : RTE_MAX_ETHPORTS;
    if (id != RTE_MAX_ETHPORTS) {
      rte_eth_iterator_cleanup(&devices);
      return id;
    }
    throw std::runtime_error(fmt::format(
        "DPDK cannot open {}: check that its driver (librte-net-*) is installed, and {}", name,
        kind_of_port(name) == PortKind::kPci
            ? "that it is bound to vfio-pci with a file in /dev/vfio that this user may open"
            : "its arguments"));
  }

  void require(int result, const char* step) const {
    if (result >= 0) return;
    throw std::runtime_error(fmt::format("{} fails to {}: {}", name_, step, error_text(-result)));
  }

  void describe() { require(rte_eth_dev_info_get(device_.id, &info_), "describe itself"); }
  bool is_pci() const { return kind_of_port(name_) == PortKind::kPci; }
  bool driver_is(std::string_view driver) const { return info_.driver_name == driver; }

  void read_statistics() {
    if (rte_eth_stats now{}; rte_eth_stats_get(device_.id, &now) == 0) statistics_ = now;
  }

  // These drivers fill a second ring, and DPDK has no way to ask for that.
  unsigned buffers_per_descriptor() const {
    if (driver_is("net_vmxnet3")) return 2;
    return driver_is("net_bnxt") && receives_chains_ ? 5 : 1;
  }

  std::uint64_t hash_types() const {
    return info_.flow_type_rss_offloads & (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP);
  }
  bool uses_rss() const { return hash_types() != 0 && traits_.receive_queues > 1; }

  unsigned queues_for(unsigned workers) const {
    if (hash_types() == 0) {
      // A virtual device with a few queues got them from its arguments, and all must be read.
      return !is_pci() && info_.max_rx_queues <= kMaxWorkers ? info_.max_rx_queues : 1;
    }
    const unsigned queues = std::min<unsigned>(workers, info_.max_rx_queues);
    const bool power_of_two = driver_is("net_vmxnet3") || driver_is("net_ixgbe_vf");
    return power_of_two ? std::bit_floor(queues) : queues;
  }

  void configure(const PortOptions& options) {
    rte_eth_conf configuration{};
    set_frame_size(configuration, options.mtu);
    rss_key_.resize(info_.hash_key_size != 0 ? info_.hash_key_size : 40);
    for (std::size_t i = 0; i < rss_key_.size(); ++i) rss_key_[i] = kSymmetricRssKey[i % 2];
    if (uses_rss()) {
      configuration.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
      configuration.rx_adv_conf.rss_conf.rss_key = rss_key_.data();
      configuration.rx_adv_conf.rss_conf.rss_key_len = static_cast<std::uint8_t>(rss_key_.size());
      configuration.rx_adv_conf.rss_conf.rss_hf = hash_types();
    }
    require(rte_eth_dev_configure(device_.id, traits_.receive_queues, traits_.transmit_queues,
                                  &configuration),
            "take its configuration");
  }

  // Virtual devices that do not offer to scatter choose their own frame size.
  void set_frame_size(rte_eth_conf& configuration, unsigned wanted_mtu) {
    constexpr unsigned kFraming = RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN + 2 * RTE_VLAN_HLEN;
    const bool scatters = info_.rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
    const unsigned mtu =
        std::min({wanted_mtu, unsigned{info_.max_mtu}, info_.max_rx_pktlen - kFraming,
                  scatters ? wanted_mtu : kOneBufferMtu});
    configuration.rxmode.mtu = mtu;
    receives_chains_ = mtu > kOneBufferMtu;
    if (receives_chains_) configuration.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER;
    if (wanted_mtu > kOneBufferMtu || !is_pci()) {
      configuration.txmode.offloads = info_.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
    }
    // net_pcap sends chains without saying so.
    sends_chains_ = configuration.txmode.offloads != 0 || driver_is("net_pcap");
    if (mtu < wanted_mtu && is_pci()) {
      log_warning(fmt::format("{} carries an MTU of {} at most", name_, mtu));
    }
  }

  rte_mempool* make_pool(unsigned count) {
    const bool huge = rte_eal_has_hugepages();
    const int node = huge ? rte_eth_dev_socket_id(device_.id) : SOCKET_ID_ANY;
    try {
      return pools_->emplace_back(MbufPool::for_device(count, node)).get();
    } catch (const std::runtime_error&) {
      if (!huge || rte_errno != ENOMEM) throw;
      throw std::runtime_error(fmt::format(
          "too few huge pages for the {} packet buffers of {}: reserve more on its NUMA node",
          count, name_));
    }
  }

  void set_up_queues(rte_mempool* pool) const {
    const int node = rte_eth_dev_socket_id(device_.id);
    for (unsigned queue = 0; queue < traits_.receive_queues; ++queue) {
      require(rte_eth_rx_queue_setup(device_.id, queue, receive_size_, node, nullptr, pool),
              "set up a receive queue");
    }
    for (unsigned queue = 0; queue < traits_.transmit_queues; ++queue) {
      require(rte_eth_tx_queue_setup(device_.id, queue, transmit_size_, node, nullptr),
              "set up a transmit queue");
    }
  }

  void become_promiscuous() const {
    const int result = rte_eth_promiscuous_enable(device_.id);
    if (result != -ENOTSUP) require(result, "become promiscuous");
    if (!is_pci()) return;
    if (result == -ENOTSUP) {
      log_warning(name_ + " cannot be promiscuous, so it may miss frames for other addresses");
    }
    // Some virtual functions leave multicast out of that. Drivers that lack this call do not.
    rte_eth_allmulticast_enable(device_.id);
  }

  void redirect_to(unsigned workers) {
    describe();  // vmxnet3 knows its table's size only once it has started
    constexpr unsigned kGroup = RTE_ETH_RETA_GROUP_SIZE;
    std::vector<rte_eth_rss_reta_entry64> table(info_.reta_size / kGroup + 1, {.mask = UINT64_MAX});
    for (unsigned entry = 0; entry < info_.reta_size; ++entry) {
      table[entry / kGroup].reta[entry % kGroup] =
          Steering::worker_at(entry, workers) % traits_.receive_queues;
    }
    if (rte_eth_dev_rss_reta_update(device_.id, table.data(), info_.reta_size) != 0) {
      log_warning(name_ + " keeps its own RSS table, so more packets are steered in software");
    }
  }

  std::string name_;
  SharedPools pools_;
  std::vector<std::uint8_t> rss_key_;  // drivers read it again when they start
  OpenDevice device_;                  // after those two, so that it closes first
  rte_eth_dev_info info_{};
  std::uint16_t receive_size_ = 0;
  std::uint16_t transmit_size_ = kTransmitDescriptors;
  bool receives_chains_ = false;
  bool sends_chains_ = false;
  rte_eth_stats statistics_{};
  std::array<std::uint64_t, kLossCauses> logged_losses_{};
  std::atomic<std::uint64_t> too_long_ = 0;
  std::atomic<std::uint64_t> untagged_ = 0;
};

}  // namespace

std::unique_ptr<Port> open_dpdk_tap(const std::string& name, const PortOptions& options) {
  auto port = std::make_unique<DpdkPort>(name, options, std::make_shared<std::vector<MbufPool>>());
  port->bring_up(options, 0);
  return port;
}

Ports open_dpdk_bridge(const PortOptions& options) {
  const auto pools = std::make_shared<std::vector<MbufPool>>();
  auto first = std::make_unique<DpdkPort>(options.inputs[0], options, pools);
  auto second = std::make_unique<DpdkPort>(options.inputs[1], options, pools);
  first->bring_up(options, second->transmit_descriptors());
  second->bring_up(options, first->transmit_descriptors());
  Ports ports;
  ports.push_back(std::move(first));
  ports.push_back(std::move(second));
  return ports;
}

}  // namespace flowsieve
