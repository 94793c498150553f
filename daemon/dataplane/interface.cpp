#include "daemon/dataplane/interface.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netlink/route/addr.h>
#include <netlink/route/link.h>
#include <sys/ioctl.h>

#include "daemon/posix.h"
#include "daemon/telemetry/journal.h"

namespace flowsieve {
namespace {

using NetlinkCache = std::unique_ptr<nl_cache, ReleaseWith<nl_cache_free>>;

// By ethtool's long names.
constexpr std::array<std::string_view, 6> kAlteringOffloads{
    "rx-gro", "rx-gro-hw", "rx-lro", "rx-fcs", "rx-vlan-hw-parse", "rx-vlan-stag-hw-parse"};

template <typename List>
NetlinkCache ask_netlink(List list) {
  const std::unique_ptr<nl_sock, ReleaseWith<nl_socket_free>> socket(nl_socket_alloc());
  nl_cache* cache = nullptr;
  int result = nl_connect(socket.get(), NETLINK_ROUTE);
  if (result == 0) result = list(socket.get(), &cache);
  if (result != 0) {
    throw std::runtime_error(fmt::format("cannot list the interfaces: {}", nl_geterror(result)));
  }
  return NetlinkCache(cache);
}

template <typename Object>
std::vector<Object*> objects_in(const NetlinkCache& cache) {
  std::vector<Object*> objects;
  for (auto* at = nl_cache_get_first(cache.get()); at != nullptr; at = nl_cache_get_next(at)) {
    objects.push_back(reinterpret_cast<Object*>(at));
  }
  return objects;
}

std::optional<std::string> address_on(int index) {
  const NetlinkCache addresses = ask_netlink(rtnl_addr_alloc_cache);
  for (rtnl_addr* address : objects_in<rtnl_addr>(addresses)) {
    if (rtnl_addr_get_ifindex(address) != index) continue;
    if (rtnl_addr_get_scope(address) == RT_SCOPE_LINK) continue;
    std::array<char, 64> text{};
    return nl_addr2str(rtnl_addr_get_local(address), text.data(), text.size());
  }
  return std::nullopt;
}

int control(const std::string& name, unsigned long command, ifreq& request) {
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  return ioctl(socket.get(), command, &request);
}

int ethtool(const std::string& name, void* command) {
  ifreq request{};
  request.ifr_data = static_cast<char*>(command);
  return control(name, SIOCETHTOOL, request);
}

unsigned queues_of(const std::string& name) {
  ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS};
  ethtool(name, &channels);  // a driver without channels has one queue
  return std::max(1U, channels.combined_count + channels.rx_count);
}

// An ethtool command is a few words and then an array whose length the kernel chooses.
class Offloads {
 public:
  explicit Offloads(std::string interface) : interface_(std::move(interface)) {
    std::vector<std::uint32_t> words{ETHTOOL_GSSET_INFO, 0, 0, 0, 0};
    const std::uint64_t wanted = 1U << ETH_SS_FEATURES;
    std::memcpy(&words[2], &wanted, sizeof wanted);
    run(words);
    const std::uint32_t count = words[4];
    words = {ETHTOOL_GSTRINGS, ETH_SS_FEATURES, count};
    words.resize(3 + count * ETH_GSTRING_LEN / 4);
    run(words);
    for (std::uint32_t bit = 0; bit < count; ++bit) {
      names_.emplace_back(reinterpret_cast<const char*>(&words[3 + bit * ETH_GSTRING_LEN / 4]));
    }
  }

  bool active(std::string_view name) const {
    const std::size_t bit = bit_of(name);
    std::vector<std::uint32_t> words = command(ETHTOOL_GFEATURES, 4);
    run(words);
    return bit < names_.size() && words[2 + bit / 32 * 4 + 2] >> bit % 32 & 1;
  }

  void turn_off(std::string_view name) const {
    const std::size_t bit = bit_of(name);
    std::vector<std::uint32_t> words = command(ETHTOOL_SFEATURES, 2);
    words[2 + bit / 32 * 2] = 1U << bit % 32;
    run(words);
  }

 private:
  std::size_t bit_of(std::string_view name) const {
    return std::ranges::find(names_, name) - names_.begin();
  }

  std::vector<std::uint32_t> command(std::uint32_t number, std::size_t block_words) const {
    const auto blocks = static_cast<std::uint32_t>((names_.size() + 31) / 32);
    std::vector<std::uint32_t> words{number, blocks};
    words.resize(2 + blocks * block_words);
    return words;
  }

  void run(std::vector<std::uint32_t>& words) const {
    checked(ethtool(interface_, words.data()), "cannot set the offloads of " + interface_);
  }

  std::string interface_;
  std::vector<std::string> names_;
};

Interface describe(rtnl_link* link) {
  const char* type = rtnl_link_get_type(link);
  Interface interface{.name = rtnl_link_get_name(link),
                      .index = rtnl_link_get_ifindex(link),
                      .mtu = rtnl_link_get_mtu(link),
                      .ethernet = rtnl_link_get_arptype(link) == ARPHRD_ETHER,
                      .veth = type != nullptr && std::string_view(type) == "veth"};
  interface.queues = queues_of(interface.name);
  interface.address = address_on(interface.index);
  std::int32_t peer_namespace = 0;
  if (interface.veth && rtnl_link_get_link_netnsid(link, &peer_namespace) != 0) {
    interface.local_peer = rtnl_link_get_link(link);
  }
  return interface;
}

}  // namespace

Interface Interface::find(const std::string& name) {
  const NetlinkCache links = ask_netlink([](nl_sock* socket, nl_cache** cache) {
    return rtnl_link_alloc_cache(socket, AF_UNSPEC, cache);
  });
  const auto index = static_cast<int>(if_nametoindex(name.c_str()));
  std::vector<std::string> names;
  for (rtnl_link* link : objects_in<rtnl_link>(links)) {
    if (rtnl_link_get_ifindex(link) == index) return describe(link);
    if (names.size() < 16) names.emplace_back(rtnl_link_get_name(link));
  }
  throw std::runtime_error(
      fmt::format("there is no interface '{}': a port is an interface ({}), a PCI address such as "
                  "0000:3b:00.0, or a DPDK virtual device such as net_memif0",
                  name, fmt::join(names, ", ")));
}

bool Interface::has_carrier() const {
  ifreq request{};
  return control(name, SIOCGIFFLAGS, request) == 0 && (request.ifr_flags & IFF_RUNNING) != 0;
}

void Interface::make_transparent() const {
  const Offloads offloads(name);
  for (const std::string_view offload : kAlteringOffloads) {
    if (!offloads.active(offload)) continue;
    offloads.turn_off(offload);
    if (offloads.active(offload)) {
      throw std::runtime_error(fmt::format(
          "{} cannot turn off {}, which alters frames: bind it to DPDK, or use it as a --tap", name,
          offload));
    }
    if (!veth) log_notice(fmt::format("{}: turned off {}, which alters frames", name, offload));
  }
  ifreq request{};
  checked(control(name, SIOCGIFFLAGS, request), "cannot read the state of " + name);
  request.ifr_flags |= IFF_UP | IFF_PROMISC;
  checked(control(name, SIOCSIFFLAGS, request), "cannot bring up " + name);
}

}  // namespace flowsieve
