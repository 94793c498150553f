// A PCI device or a virtual one, through DPDK's own drivers.
#include <algorithm>
#include <optional>
#include <stdexcept>

#include <fmt/core.h>
#include <rte_dev.h>
#include <rte_ethdev.h>

#include "daemon/dataplane/eal.h"
#include "daemon/dataplane/port.h"
#include "daemon/dataplane/steering.h"
#include "daemon/telemetry/journal.h"

namespace flowsieve {
namespace {

class DpdkPort final : public Port {
 public:
  DpdkPort(const std::string& name, const DataplaneOptions& options)
      : name_(device_of(name)), id_(find(name)) {
    require(rte_eth_dev_info_get(id_, &info_), "describe itself");
    traits_.receive_queues = queues_for(options.workers, kind_of_port(name));
    traits_.can_wait = kind_of_port(name) == PortKind::kVirtual;
    traits_.transmit_queues = std::min<unsigned>(traits_.receive_queues, info_.max_tx_queues);
    if (options.attachment == Attachment::kBridge && traits_.transmit_queues == 0) {
      throw std::runtime_error(fmt::format("{} cannot send, so it can only be a --tap", name_));
    }
    configure(options);
    set_up_queues(options);
    require(rte_eth_dev_start(id_), "start");
    if (const int result = rte_eth_promiscuous_enable(id_); result != -ENOTSUP) {
      require(result, "become promiscuous");
    }
    if (uses_rss()) redirect_to(options.workers);
  }

  ~DpdkPort() override {
    rte_eth_dev_stop(id_);
    rte_eth_dev_close(id_);
  }

  unsigned receive(unsigned queue, Mbufs mbufs, Instant /*alive_at*/) override {
    return rte_eth_rx_burst(id_, queue, mbufs.data(), mbufs.size());
  }

  unsigned transmit(unsigned queue, Mbufs mbufs) override {
    const unsigned sent = rte_eth_tx_burst(id_, queue, mbufs.data(), mbufs.size());
    free_buffers(mbufs.subspan(sent));
    return sent;
  }

  PortReport report() override {
    rte_eth_stats stats{};
    if (rte_eth_stats_get(id_, &stats) == 0) missed_ = stats.imissed + stats.ierrors;
    rte_eth_link link{};
    const bool up = rte_eth_link_get_nowait(id_, &link) == 0 && link.link_status == RTE_ETH_LINK_UP;
    return {name_, info_.driver_name, traits_.receive_queues, up, missed_};
  }

 private:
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
        kind_of_port(name) == PortKind::kPci ? "that dpdk-devbind.py shows it bound to vfio-pci"
                                             : "its arguments"));
  }

  void require(int result, const char* step) const {
    if (result >= 0) return;
    throw std::runtime_error(fmt::format("{} fails to {}: {}", name_, step, error_text(-result)));
  }

  std::uint64_t hash_types() const {
    return info_.flow_type_rss_offloads & (RTE_ETH_RSS_IP | RTE_ETH_RSS_TCP | RTE_ETH_RSS_UDP);
  }
  bool uses_rss() const { return hash_types() != 0 && traits_.receive_queues > 1; }

  // A virtual device with a few queues got them from its arguments, and each has its own packets.
  unsigned queues_for(unsigned workers, PortKind kind) const {
    if (hash_types() != 0) return std::min<unsigned>(workers, info_.max_rx_queues);
    const bool counted = kind == PortKind::kVirtual && info_.max_rx_queues <= kMaxWorkers;
    return counted ? info_.max_rx_queues : 1;
  }

  void configure(const DataplaneOptions& options) {
    rte_eth_conf configuration{};
    set_frame_size(configuration, options.mtu);
    std::vector<std::uint8_t> key(info_.hash_key_size != 0 ? info_.hash_key_size : 40);
    for (std::size_t i = 0; i < key.size(); ++i) key[i] = kSymmetricRssKey[i % 2];
    rss_key_ = std::move(key);
    if (uses_rss()) {
      configuration.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
      configuration.rx_adv_conf.rss_conf.rss_key = rss_key_.data();
      configuration.rx_adv_conf.rss_conf.rss_key_len = static_cast<std::uint8_t>(rss_key_.size());
      configuration.rx_adv_conf.rss_conf.rss_hf = hash_types();
    }
    require(
        rte_eth_dev_configure(id_, traits_.receive_queues, traits_.transmit_queues, &configuration),
        "take its configuration");
  }

  // Virtual devices that do not offer to scatter choose their own frame size.
  void set_frame_size(rte_eth_conf& configuration, std::uint16_t mtu) const {
    constexpr unsigned kFraming = RTE_ETHER_HDR_LEN + RTE_ETHER_CRC_LEN + 2 * RTE_VLAN_HLEN;
    const bool scatters = info_.rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER;
    const std::uint16_t usable_mtu = std::min(mtu, info_.max_mtu);
    const unsigned room = scatters ? UINT16_MAX : RTE_MBUF_DEFAULT_DATAROOM;
    const unsigned longest = std::min(info_.max_rx_pktlen, room);
    configuration.rxmode.mtu = std::min<unsigned>(longest - kFraming, usable_mtu);
    if (configuration.rxmode.mtu + kFraming > RTE_MBUF_DEFAULT_DATAROOM) {
      configuration.rxmode.offloads = RTE_ETH_RX_OFFLOAD_SCATTER;
    }
    if (mtu + kFraming > RTE_MBUF_DEFAULT_DATAROOM) {
      configuration.txmode.offloads = info_.tx_offload_capa & RTE_ETH_TX_OFFLOAD_MULTI_SEGS;
    }
    if (configuration.rxmode.mtu < mtu && kind_of_port(name_) == PortKind::kPci) {
      log_warning(fmt::format("{} carries an MTU of {} at most", name_, configuration.rxmode.mtu));
    }
  }

  void set_up_queues(const DataplaneOptions& options) {
    std::uint16_t receive_size = 4096;
    std::uint16_t transmit_size = 1024;
    const unsigned count = traits_.receive_queues * receive_size + options.workers * transmit_size +
                           buffers_in_transit(options.workers) + options.extra_buffers;
    require(rte_eth_dev_adjust_nb_rx_tx_desc(id_, &receive_size, &transmit_size),
            "size its queues");
    const int node = rte_eth_dev_socket_id(id_);
    buffers_ = BufferPool::for_device(count, rte_eal_has_hugepages() ? node : SOCKET_ID_ANY);
    for (unsigned queue = 0; queue < traits_.receive_queues; ++queue) {
      require(rte_eth_rx_queue_setup(id_, queue, receive_size, node, nullptr, buffers_.get()),
              "set up a receive queue");
    }
    for (unsigned queue = 0; queue < traits_.transmit_queues; ++queue) {
      require(rte_eth_tx_queue_setup(id_, queue, transmit_size, node, nullptr),
              "set up a transmit queue");
    }
  }

  void redirect_to(unsigned workers) const {
    constexpr unsigned kGroup = RTE_ETH_RETA_GROUP_SIZE;
    std::vector<rte_eth_rss_reta_entry64> table(info_.reta_size / kGroup + 1, {.mask = UINT64_MAX});
    for (unsigned entry = 0; entry < info_.reta_size; ++entry) {
      table[entry / kGroup].reta[entry % kGroup] =
          Steering::worker_at(entry, workers) % traits_.receive_queues;
    }
    if (rte_eth_dev_rss_reta_update(id_, table.data(), info_.reta_size) != 0) {
      log_warning(name_ + " keeps its own RSS table, so more packets are steered in software");
    }
  }

  std::string name_;
  std::uint16_t id_;
  rte_eth_dev_info info_{};
  std::vector<std::uint8_t> rss_key_;  // drivers read it again when they start
  BufferPool buffers_;
  std::uint64_t missed_ = 0;
};

}  // namespace

std::unique_ptr<Port> open_dpdk_tap(const std::string& name, const DataplaneOptions& options) {
  return std::make_unique<DpdkPort>(name, options);
}

Ports open_dpdk_bridge(const DataplaneOptions& options) {
  Ports ports;
  for (const std::string& name : options.inputs)
    ports.push_back(std::make_unique<DpdkPort>(name, options));
  return ports;
}

}  // namespace flowsieve
