#include "daemon/dataplane/ports/xdp/offloads.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <string_view>
#include <vector>

#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <linux/ethtool.h>
#include <linux/net_namespace.h>
#include <netlink/attr.h>
#include <netlink/msg.h>
#include <sched.h>

#include "daemon/journal/journal.h"
#include "io/system/posix.h"

namespace flowsieve {
namespace {

// By ethtool's long names.
constexpr std::array<std::string_view, 6> kAlteringOffloads{
    "rx-gro", "rx-gro-hw", "rx-lro", "rx-fcs", "rx-vlan-hw-parse", "rx-vlan-stag-hw-parse"};

// These leave a part of a frame for the NIC to fill in.
constexpr std::array<std::string_view, 3> kUnfinishingOffloads{
    "tx-vlan-hw-insert", "tx-vlan-stag-hw-insert", "tx-checksum-sctp"};

constexpr std::array<std::string_view, 4> kSegmentingOffloads{
    "tx-tcp-segmentation", "tx-tcp6-segmentation", "tx-udp-segmentation", "tx-gso-list"};

// The offloads of one interface. One that the kernel does not know is not active.
class Offloads {
 public:
  explicit Offloads(std::string interface) : interface_(std::move(interface)) {
    Words words{ETHTOOL_GSSET_INFO, 0, 0, 0, 0};
    const std::uint64_t wanted = 1U << ETH_SS_FEATURES;
    std::memcpy(&words[2], &wanted, sizeof wanted);
    run(words);
    const std::uint32_t count = words[4];
    constexpr std::size_t kNameWords = ETH_GSTRING_LEN / 4;
    words = {ETHTOOL_GSTRINGS, ETH_SS_FEATURES, count};
    words.resize(3 + count * kNameWords);
    run(words);
    for (std::size_t bit = 0; bit < count; ++bit) {
      names_.emplace_back(reinterpret_cast<const char*>(&words[3 + bit * kNameWords]));
    }
  }

  // The answer has, for each 32 features, those that are available, requested, active, and fixed.
  bool active(std::string_view name) const {
    const std::size_t bit = bit_of(name);
    Words words = command(ETHTOOL_GFEATURES, 4);
    run(words);
    return bit < names_.size() && (words[2 + bit / 32 * 4 + 2] >> bit % 32 & 1) != 0;
  }

  // Says whether it is off now. The command has, for each 32 features, those to change and their
  // new values.
  bool turn_off(std::string_view name) const {
    if (!active(name)) return true;
    const std::size_t bit = bit_of(name);
    Words words = command(ETHTOOL_SFEATURES, 2);
    words[2 + bit / 32 * 2] = 1U << bit % 32;
    run(words);
    return !active(name);
  }

 private:
  // An ethtool command is a few words and then an array whose length the kernel chooses.
  using Words = std::vector<std::uint32_t>;

  std::size_t bit_of(std::string_view name) const {
    return std::ranges::find(names_, name) - names_.begin();
  }

  Words command(std::uint32_t number, std::size_t block_words) const {
    const auto blocks = static_cast<std::uint32_t>((names_.size() + 31) / 32);
    Words words{number, blocks};
    words.resize(2 + blocks * block_words);
    return words;
  }

  void run(Words& words) const {
    checked(ethtool(interface_, words.data()), "cannot set the offloads of " + interface_);
  }

  std::string interface_;
  std::vector<std::string> names_;
};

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
class NamespaceGuard {
 public:
  ~NamespaceGuard() {
    // Anywhere else, the bridge's names would stand for other interfaces.
    if (setns(home_.get(), CLONE_NEWNET) != 0) std::abort();
  }
  explicit NamespaceGuard(Descriptor home) : home_(std::move(home)) {}

 private:
  Descriptor home_;
};

bool turn_off_at(const Interface::Peer& peer, const std::vector<std::string_view>& names) {
  std::optional<NamespaceGuard> guard;
  if (peer.other_namespace) {
    Descriptor home(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
    if (setns(home.get(), CLONE_NEWNET) != 0) return false;
    guard.emplace(std::move(home));
    if (!enter_namespace(*peer.other_namespace)) return false;
  }
  const std::optional<std::string> name = name_of_interface(peer.index);
  if (!name) return false;
  const Offloads offloads(*name);
  return std::ranges::all_of(names, [&](auto offload) { return offloads.turn_off(offload); });
}

}  // namespace

void turn_off_altering_offloads(const std::string& name) {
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
}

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
