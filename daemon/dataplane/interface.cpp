#include "daemon/dataplane/interface.h"

#include <algorithm>
#include <array>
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

#include "daemon/dataplane/far_end.h"
#include "daemon/dataplane/offloads.h"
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

unsigned queues_of(const std::string& name) {
  ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS};
  ethtool(name, &channels);  // a driver without channels has one queue
  return std::max(1U, channels.combined_count + channels.rx_count);
}

Interface describe(rtnl_link* link) {
  const char* type = rtnl_link_get_type(link);
  Interface interface{.name = rtnl_link_get_name(link),
                      .index = rtnl_link_get_ifindex(link),
                      .mtu = rtnl_link_get_mtu(link),
                      .ethernet = rtnl_link_get_arptype(link) == ARPHRD_ETHER};
  interface.queues = queues_of(interface.name);
  interface.address = address_on(interface.index);
  if (type != nullptr && std::string_view(type) == "veth") {
    interface.peer = {.index = rtnl_link_get_link(link)};
    if (std::int32_t id = 0; rtnl_link_get_link_netnsid(link, &id) == 0)
      interface.peer->other_namespace = id;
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
  return control_interface(name, SIOCGIFFLAGS, request) == 0 &&
         (request.ifr_flags & IFF_RUNNING) != 0;
}

void Interface::make_transparent() const {
  const Offloads offloads(name);
  for (const std::string_view offload : kAlteringOffloads) {
    if (!offloads.active(offload)) continue;
    if (!offloads.turn_off(offload)) {
      throw std::runtime_error(fmt::format(
          "{} cannot turn off {}, which alters frames: bind it to DPDK, or use it as a --tap", name,
          offload));
    }
    log_notice(fmt::format("{}: turned off {}, which alters frames", name, offload));
  }
  if (peer) finish_frames_at_far_end(*this);
  ifreq request{};
  checked(control_interface(name, SIOCGIFFLAGS, request), "cannot read the state of " + name);
  request.ifr_flags |= IFF_UP | IFF_PROMISC;
  checked(control_interface(name, SIOCSIFFLAGS, request), "cannot bring up " + name);
}

}  // namespace flowsieve
