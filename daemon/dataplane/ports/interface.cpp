#include "daemon/dataplane/ports/interface.h"

#include <algorithm>
#include <array>
#include <memory>
#include <stdexcept>
#include <vector>

#include <fmt/format.h>
#include <linux/ethtool.h>
#include <linux/pkt_sched.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netlink/route/addr.h>
#include <netlink/route/classifier.h>
#include <netlink/route/link.h>
#include <netlink/route/qdisc.h>
#include <sys/ioctl.h>

#include "daemon/journal/journal.h"
#include "io/system/posix.h"

namespace flowsieve {
namespace {

using NetlinkCache = std::unique_ptr<nl_cache, ReleaseWith<nl_cache_free>>;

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

bool has_foreign_filters(int index, std::uint32_t hook, std::uint32_t own_preference) {
  const NetlinkCache filters = ask_netlink([&](nl_sock* socket, nl_cache** cache) {
    return rtnl_cls_alloc_cache(socket, index, TC_H_MAKE(TC_H_CLSACT, hook), cache);
  });
  return std::ranges::any_of(objects_in<rtnl_cls>(filters), [&](rtnl_cls* filter) {
    return rtnl_cls_get_prio(filter) != own_preference;
  });
}

Interface describe(rtnl_link* link) {
  const char* type = rtnl_link_get_type(link);
  Interface interface{.name = rtnl_link_get_name(link),
                      .index = rtnl_link_get_ifindex(link),
                      .mtu = rtnl_link_get_mtu(link),
                      .ethernet = rtnl_link_get_arptype(link) == ARPHRD_ETHER};
  interface.address = address_on(interface.index);
  if (type != nullptr && std::string_view(type) == "veth") {
    interface.peer = {.index = rtnl_link_get_link(link)};
    if (std::int32_t id = 0; rtnl_link_get_link_netnsid(link, &id) == 0)
      interface.peer->other_namespace = id;
  }
  return interface;
}

}  // namespace

int control_interface(const std::string& name, unsigned long command, ifreq& request) {
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  name.copy(request.ifr_name, IFNAMSIZ - 1);
  return ioctl(socket.get(), command, &request);
}

int ethtool(const std::string& name, void* command) {
  ifreq request{};
  request.ifr_data = static_cast<char*>(command);
  return control_interface(name, SIOCETHTOOL, request);
}

// A driver without channels may still know its receive rings, and can always send on queue 0.
QueueCounts queues_of(const std::string& interface) {
  ethtool_channels channels{.cmd = ETHTOOL_GCHANNELS};
  ethtool_rxnfc rings{.cmd = ETHTOOL_GRXRINGS};
  if (ethtool(interface, &channels) != 0 && ethtool(interface, &rings) == 0) {
    channels.rx_count = rings.data;
  }
  return {std::max(1U, channels.combined_count + channels.rx_count),
          std::max(1U, channels.combined_count + channels.tx_count)};
}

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

std::optional<std::string> name_of_interface(int index) {
  std::array<char, IF_NAMESIZE> name{};
  if (if_indextoname(index, name.data()) == nullptr) return std::nullopt;
  return name.data();
}

std::string present_name(const std::string& name, int index) {
  return if_nametoindex(name.c_str()) != 0 ? name : name_of_interface(index).value_or(name);
}

InterfaceState InterfaceState::of(const std::string& name) {
  InterfaceState state;
  ifreq request{};
  if (control_interface(name, SIOCGIFFLAGS, request) != 0) return {};
  state.carrier = (request.ifr_flags & IFF_RUNNING) != 0;
  if (control_interface(name, SIOCGIFMTU, request) != 0) return {};
  state.mtu = request.ifr_mtu;
  if (control_interface(name, SIOCGIFINDEX, request) != 0) return {};
  state.index = request.ifr_ifindex;
  return state;
}

// A rename between two of the calls must not pass for a deletion.
InterfaceState InterfaceState::of(const std::string& name, int index) {
  InterfaceState state = of(present_name(name, index));
  if (state.index == 0 && name_of_interface(index)) state = of(present_name(name, index));
  return state;
}

// The kernel's defaults have no handle. Some qdiscs do nothing but hold others, or filters.
std::vector<std::string> Interface::traffic_control(std::uint32_t own_preference) const {
  std::vector<std::string> found;
  const NetlinkCache qdiscs = ask_netlink(rtnl_qdisc_alloc_cache);
  for (rtnl_tc* qdisc : objects_in<rtnl_tc>(qdiscs)) {
    if (rtnl_tc_get_ifindex(qdisc) != index || rtnl_tc_get_handle(qdisc) == 0) continue;
    const std::string kind = rtnl_tc_get_kind(qdisc);
    if (kind == "clsact" || kind == "ingress") {
      if (has_foreign_filters(index, TC_H_MIN_INGRESS, own_preference))
        found.emplace_back("ingress filters");
      if (kind == "clsact" && has_foreign_filters(index, TC_H_MIN_EGRESS, own_preference))
        found.emplace_back("egress filters");
    } else if (kind != "mq" && kind != "noqueue" &&
               std::ranges::count(found, "qdisc " + kind) == 0) {
      found.push_back("qdisc " + kind);
    }
  }
  return found;
}

void Interface::bring_up() const {
  ifreq request{};
  checked(control_interface(name, SIOCGIFFLAGS, request), "cannot read the state of " + name);
  const bool was_down = (request.ifr_flags & IFF_UP) == 0;
  request.ifr_flags |= IFF_UP | IFF_PROMISC;
  checked(control_interface(name, SIOCSIFFLAGS, request), "cannot bring up " + name);
  if (was_down) log_notice(name + ": brought up");
}

}  // namespace flowsieve
