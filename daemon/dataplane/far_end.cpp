#include "daemon/dataplane/far_end.h"

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <linux/net_namespace.h>
#include <net/if.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <sched.h>

#include "daemon/dataplane/offloads.h"
#include "daemon/journal/journal.h"
#include "io/system/posix.h"

namespace flowsieve {
namespace {

constexpr std::array<std::string_view, 3> kUnfinishingOffloads{
    "tx-vlan-hw-insert", "tx-vlan-stag-hw-insert", "tx-checksum-sctp"};

constexpr std::array<std::string_view, 4> kSegmentingOffloads{
    "tx-tcp-segmentation", "tx-tcp6-segmentation", "tx-udp-segmentation", "tx-gso-list"};

// The number by which this namespace knows another.
std::optional<int> id_of_namespace(nl_sock* socket, const Descriptor& other) {
  const std::unique_ptr<nl_msg, ReleaseWith<nlmsg_free>> request(
      nlmsg_alloc_simple(RTM_GETNSID, 0));
  rtgenmsg header{AF_UNSPEC};
  nlmsg_append(request.get(), &header, sizeof header, NLMSG_ALIGNTO);
  nla_put_u32(request.get(), NETNSA_FD, other.get());
  sockaddr_nl sender{};
  unsigned char* bytes = nullptr;
  if (nl_send_auto(socket, request.get()) < 0 || nl_recv(socket, &sender, &bytes, nullptr) <= 0)
    return std::nullopt;
  const std::unique_ptr<nlmsghdr, ReleaseWith<free>> answer(reinterpret_cast<nlmsghdr*>(bytes));
  if (answer->nlmsg_type != RTM_NEWNSID) return std::nullopt;
  return nla_get_s32(nlmsg_find_attr(answer.get(), sizeof header, NETNSA_NSID));
}

// The kernel gives no way from a number to its namespace, other than to try those that have a name
// or a process.
bool enter_namespace(int id) {
  const std::unique_ptr<nl_sock, ReleaseWith<nl_socket_free>> socket(nl_socket_alloc());
  nl_socket_disable_auto_ack(socket.get());
  if (nl_connect(socket.get(), NETLINK_ROUTE) != 0) return false;
  glob_t found{};
  const std::unique_ptr<glob_t, ReleaseWith<globfree>> release(&found);
  glob("{/run/netns/*,/proc/[0-9]*/ns/net}", GLOB_BRACE, nullptr, &found);  // NOLINT(*-mt-unsafe)
  return std::ranges::any_of(std::span(found.gl_pathv, found.gl_pathc), [&](const char* path) {
    const Descriptor other(open(path, O_RDONLY | O_CLOEXEC));
    return id_of_namespace(socket.get(), other) == id && setns(other.get(), CLONE_NEWNET) == 0;
  });
}

// Brings the thread back to the namespace in which this was made.
class HomeNamespace {
 public:
  ~HomeNamespace() {
    // Anywhere else, the bridge's names would stand for other interfaces.
    if (setns(home_.get(), CLONE_NEWNET) != 0) std::abort();
  }
  explicit HomeNamespace(Descriptor home) : home_(std::move(home)) {}

 private:
  Descriptor home_;
};

bool turn_off_at(const Interface::Peer& peer, const std::vector<std::string_view>& names) {
  std::optional<HomeNamespace> way_back;
  if (peer.other_namespace) {
    Descriptor home(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
    if (setns(home.get(), CLONE_NEWNET) != 0) return false;
    way_back.emplace(std::move(home));
    if (!enter_namespace(*peer.other_namespace)) return false;
  }
  std::array<char, IF_NAMESIZE> name{};
  if (if_indextoname(peer.index, name.data()) == nullptr) return false;
  const Offloads offloads(name.data());
  return std::ranges::all_of(names, [&](auto offload) { return offloads.turn_off(offload); });
}

}  // namespace

void finish_frames_at_far_end(const Interface& veth, bool generic) {
  std::vector names(kUnfinishingOffloads.begin(), kUnfinishingOffloads.end());
  if (generic) names.insert(names.end(), kSegmentingOffloads.begin(), kSegmentingOffloads.end());
  if (turn_off_at(*veth.peer, names)) return;
  log_warning(
      fmt::format("the far end of {} is out of reach; if it sends {}VLAN tags or SCTP, run there: "
                  "ethtool -K NAME {} off",
                  veth.name, generic ? "TCP, " : "", fmt::join(names, " off ")));
}

}  // namespace flowsieve
