// A bridge on interfaces that are unusual, or that change under it.
#include <csignal>
#include <filesystem>
#include <thread>

#include <fcntl.h>
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "tests/system/daemon/bridged_link.h"

namespace flowsieve::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

struct Queues {
  int receive = 1;
  int transmit = 1;

  std::string options() const {
    return fmt::format("numrxqueues {} numtxqueues {}", receive, transmit);
  }
};

// Without IPv6 the hosts send nothing of their own, so that counts are exact.
class QuietLink : public BridgedLink {
 protected:
  static constexpr int kFlows = 400;

  void SetUp() override {
    BridgedLink::SetUp();
    if (IsSkipped()) return;
    middle->shell("sysctl -q net.ipv6.conf.all.disable_ipv6=1");
    silence(*client);
    silence(*server);
  }

  static void silence(const Host& host) {
    host.shell("sysctl -q net.ipv6.conf.eth0.disable_ipv6=1; ip neigh flush all");
  }

  // By default the far end sends on as many queues as the near end receives on, and the reverse.
  void plug(const std::string& side, Queues near = {}, std::optional<Queues> far = {}) {
    const bool left = side == "left";
    middle->wire(side, left ? *client : *server, left ? 1 : 2, near.options(),
                 far.value_or(Queues{near.transmit, near.receive}).options());
    silence(left ? *client : *server);
    (left ? server : client)->shell("ip neigh flush all");
  }

  void unplug(const std::string& side) { middle->shell("ip link del " + side); }

  void replug(const std::string& side, Queues near = {}, std::optional<Queues> far = {}) {
    unplug(side);
    plug(side, near, far);
  }

  static std::uint64_t frames_at(const Host& host) {
    return std::stoull(host.shell("awk '/eth0/ {print $3}' /proc/net/dev"));
  }

  // One frame each, so that they spread over queues and workers.
  static void send_flows(const Host& from) {
    const RawSocket sender(from);
    for (int flow = 0; flow < kFlows; ++flow) {
      sender.send(exchange(kUnknownSize, 10'000 + flow, 1).frames()[0].bytes);
    }
  }

  // Every frame arrives, and adds one to that number in the status.
  void expect_carried(const Host& from, const Host& to,
                      const std::string& counter = "/packets/forwarded") {
    const std::uint64_t arrived = frames_at(to);
    const std::uint64_t counted = daemon->count(counter);
    send_flows(from);
    eventually(
        [&] {
          return frames_at(to) >= arrived + kFlows && daemon->count(counter) >= counted + kFlows;
        },
        10s);
    EXPECT_EQ(frames_at(to) - arrived, kFlows);
    EXPECT_EQ(daemon->count(counter) - counted, kFlows) << counter;
  }

  void expect_carried_both_ways() {
    expect_carried(*client, *server);
    expect_carried(*server, *client);
  }

  void freeze() {
    daemon->process().signal(SIGSTOP);
    waitpid(daemon->process().pid(), nullptr, WUNTRACED);
  }

  Json port(int index) const { return daemon->status()["ports"][index]; }
  std::string said() { return daemon->process().err(); }
  bool says(const std::string& words, std::chrono::seconds patience = 10s) {
    return eventually([&] { return said().find(words) != std::string::npos; }, patience);
  }

  bool serves(int index, int queues) const {
    return eventually(
        [&] {
          const Json now = port(index);
          return now["up"] == true && now["queues"] == queues;
        },
        20s);
  }

  double port_up(const std::string& name) const {
    return daemon->metric(fmt::format(R"(flowsieve_port_up{{port="{}"}})", name));
  }
};

struct Layout {
  std::string name;
  Queues left;
  Queues right;
  int workers;

  friend std::ostream& operator<<(std::ostream& out, const Layout& layout) {
    return out << layout.name;
  }
};

class BridgeOnQueues : public QuietLink, public testing::WithParamInterface<Layout> {};

TEST_P(BridgeOnQueues, SendsEveryFrameThatItCounts) {
  replug("left", GetParam().left);
  replug("right", GetParam().right);
  bridge({{"workers", GetParam().workers}});
  expect_carried_both_ways();
}

INSTANTIATE_TEST_SUITE_P(With, BridgeOnQueues,
                         testing::Values(Layout{"OneToTransmit", {4, 1}, {4, 1}, 4},
                                         Layout{"OneToReceive", {1, 4}, {1, 4}, 4},
                                         Layout{"UnequalSides", {5, 2}, {2, 3}, 3},
                                         Layout{"MoreThanWorkers", {6, 6}, {1, 1}, 1}),
                         testing::PrintToStringParamName());

using BridgeMode = QuietLink;

// A veth refuses XDP when it has fewer queues than its far end sends on.
TEST_F(BridgeMode, IsGenericWhereTheDriverRefusesXdp) {
  replug("right", {1, 1}, Queues{1, 4});
  bridge();
  EXPECT_EQ(port(0)["mode"], "copy");
  EXPECT_EQ(port(1)["mode"], "generic");
  EXPECT_THAT(said(), HasSubstr("right: AF_XDP in generic mode"));
  expect_carried_both_ways();
}

TEST_F(BridgeMode, CarriesTheLargeSegmentsOfAFarEndWhenGeneric) {
  replug("right", {1, 1}, Queues{1, 4});
  const auto web = web_server(1'000'000, 1'000'000);
  bridge();
  EXPECT_EQ(client->shell("curl -sS --noproxy '*' -m 20 http://10.9.0.2/").size(), 1'000'000);
  EXPECT_EQ(port(1)["missed"], 0);
}

class BridgeRemade : public QuietLink, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    QuietLink::SetUp();
    if (IsSkipped()) return;
    bridge(Json::parse(R"({"workers": 2,
               "policy": {"mode": "enforce", "classes": {"banned": {"action": "drop"}}}})"),
           GetParam() == "Root" ? Command{} : as_plain_user());
  }

  // A banned flow is dropped from its verdict on.
  void expect_policed(std::uint16_t udp_port) {
    const std::uint64_t before = daemon->count("/packets/dropped/policy");
    const Call banned = call(udp_port);
    for (int i = 0; i < 20; ++i) banned.caller.send(kBannedSize);
    EXPECT_TRUE(eventually([&] { return daemon->count("/packets/dropped/policy") > before; }, 10s));
  }
};

TEST_P(BridgeRemade, SaysSoAndGoesOnWithItsFlows) {
  ASSERT_TRUE(call(6000).talk(kVoiceSize, 3));
  const std::uint64_t forwarded = daemon->count("/packets/forwarded");
  unplug("left");
  ASSERT_TRUE(says("warning: left is gone"));
  EXPECT_EQ(port_up("left"), 0);
  EXPECT_EQ(port_up("right"), 1);

  plug("left");
  ASSERT_TRUE(says("the bridge is open again"));
  EXPECT_EQ(port_up("left"), 1);
  EXPECT_EQ(daemon->count("/packets/forwarded"), forwarded);
  EXPECT_EQ(daemon->call("flows", {{"port", 6000}})["result"]["flows"].at(0)["class"], "voice");
  expect_carried_both_ways();
  expect_policed(7000);

  daemon->stop();
  EXPECT_TRUE(call(7001).talk(kVoiceSize, 1)) << "the kernel's paths lead to the new interface";
}

TEST_P(BridgeRemade, TakesUpOtherQueuesOnBothSides) {
  replug("right", {4, 2});
  ASSERT_TRUE(serves(1, 4));
  expect_carried_both_ways();
  unplug("left");
  unplug("right");
  plug("left", {3, 3});
  plug("right", {2, 1});
  ASSERT_TRUE(serves(0, 3) && serves(1, 2));
  expect_carried_both_ways();
  expect_policed(7000);
}

INSTANTIATE_TEST_SUITE_P(As, BridgeRemade, testing::Values("Root", "PlainUser"),
                         [](const auto& user) { return user.param; });

using BridgeChanged = QuietLink;

TEST_F(BridgeChanged, CountsWhatWasOnItsWayToADeletedInterfaceAsDropped) {
  bridge();
  freeze();
  send_flows(*client);
  unplug("right");
  daemon->process().signal(SIGCONT);
  ASSERT_TRUE(eventually([&] { return port(0)["mode"] == "closed"; }));
  EXPECT_EQ(daemon->count("/packets/forwarded"), 0);
  EXPECT_EQ(daemon->count("/packets/dropped/transmit") + daemon->count("/ports/0/bypassed"),
            kFlows);
}

TEST_F(BridgeChanged, ReopensUnderTrafficThatWorkersHandEachOther) {
  replug("left", {4, 4});
  replug("right", {4, 4});
  bridge({{"workers", 4}, {"log", false}});
  std::jthread traffic(
      [&, sender = RawSocket(*client), frames = short_flows(kFlows)](const std::stop_token& stop) {
        for (std::size_t i = 0; !stop.stop_requested() && i < 10'000'000; ++i) {
          sender.send(frames[i % frames.size()].bytes);
          if (i % 8 == 0) std::this_thread::sleep_for(100us);
        }
      });
  for (int round = 1; round <= 8; ++round) {
    middle->shell(fmt::format("ip link set left mtu {0}; ip link set right mtu {0}", 1500 + round));
    ASSERT_TRUE(eventually([&] {
      return std::ranges::count(lines_of(said()), "flowsieved: the bridge is open again") >= round;
    })) << said();
  }
  traffic = {};
  EXPECT_GT(daemon->count("/packets/forwarded"), 0);
}

TEST_F(BridgeChanged, KeepsARenamedInterfaceUntilAnotherTakesItsName) {
  bridge();
  middle->shell("ip link set left down; ip link set left name old; ip link set old up");
  EXPECT_FALSE(says("left is gone", 1s));
  ASSERT_TRUE(serves(0, 1));
  expect_carried_both_ways();

  const Host newcomer;
  middle->wire("left", newcomer, 3);
  silence(newcomer);
  ASSERT_TRUE(says("the bridge is open again"));
  expect_carried(newcomer, *server);
  EXPECT_EQ(middle->shell("tc filter show dev old ingress"), "");
}

TEST_F(BridgeChanged, CutsOffARenamedInterfaceEvenIfItsSuccessorIsRefused) {
  bridge();
  freeze();
  middle->shell(
      "ip link set left down; ip link set left name old; ip link set old up; "
      "ip link add name left type veth peer name spare; ip address add 192.0.2.1/24 dev left");
  daemon->process().signal(SIGCONT);
  ASSERT_TRUE(says("left has the address 192.0.2.1/24"));
  EXPECT_THAT(said(), HasSubstr("nothing crosses the bridge"));
  EXPECT_EQ(middle->shell("tc filter show dev old ingress; tc filter show dev right ingress"), "");

  middle->shell("ip link del left; ip link set old down; ip link set old name left");
  ASSERT_TRUE(says("the bridge is open again"));
  expect_carried_both_ways();
}

// The name and the index are the same afterwards, but the sockets are dead.
TEST_F(BridgeChanged, TakesUpAnInterfaceThatWasAwayUnseen) {
  bridge();
  const auto occupant = middle->start({"sleep", "60"});
  const Host elsewhere;
  const auto other_occupant = elsewhere.start({"sleep", "60"});
  freeze();
  middle->shell(fmt::format("ip link set left netns {}", other_occupant->pid()));
  elsewhere.shell(fmt::format("ip link set left netns {}", occupant->pid()));
  middle->shell("sysctl -q net.ipv6.conf.left.disable_ipv6=1");
  daemon->process().signal(SIGCONT);
  ASSERT_TRUE(says("the bridge is open again"));
  expect_carried_both_ways();
}

TEST_F(BridgeChanged, ServesQueuesThatAreAdded) {
  replug("left", {4, 4});
  client->shell("ethtool -L eth0 rx 4 tx 1");
  middle->shell("ethtool -L left rx 1 tx 1");
  bridge();
  middle->shell("ethtool -L left rx 4 tx 4");
  client->shell("ethtool -L eth0 tx 4");
  send_flows(*client);
  ASSERT_TRUE(serves(0, 4));
  EXPECT_EQ(daemon->count("/packets/forwarded") + daemon->count("/ports/0/bypassed"), kFlows);
  expect_carried_both_ways();
}

TEST_F(BridgeChanged, LeavesTrafficToTheKernelWhileTheMtusDiffer) {
  bridge();
  middle->shell("ip link set right mtu 1400");
  ASSERT_TRUE(says("left has an MTU of 1500 and right of 1400"));
  expect_carried(*client, *server, "/ports/0/bypassed");
  middle->shell("ip link set left mtu 1400");
  ASSERT_TRUE(says("the bridge is open again"));
  EXPECT_EQ(port(0)["bypassed"], kFlows);
  expect_carried_both_ways();
}

// A macvlan hands its frames to the interface below, where a very slow qdisc keeps them. That fills
// the socket's send buffer, and its ring stands still.
TEST_F(BridgeChanged, FailsOpenWhenARingNeverDrains) {
  unplug("right");
  middle->wire("below", *server, 2);
  silence(*server);
  middle->shell(
      "ip link add name right link below type macvlan mode passthru; "
      "tc qdisc add dev below root tbf rate 8bit burst 1600 limit 100000000");
  bridge();
  constexpr std::uint64_t kRounds = 2;
  for (std::uint64_t round = 0; round < kRounds; ++round) send_flows(*client);
  ASSERT_TRUE(says("right does not send the frames that it is given"));
  ASSERT_TRUE(eventually([&] { return port(1)["mode"] == "closed"; }));
  const std::uint64_t taken =
      frames_at(*server) +
      std::stoull(middle->shell(R"(tc -s qdisc show dev below | grep -oP '\d+(?=p )')"));
  EXPECT_EQ(daemon->count("/packets/forwarded") + daemon->count("/ports/0/bypassed"), taken);
  EXPECT_EQ(daemon->count("/packets/dropped/transmit"), kRounds * kFlows - taken);
  EXPECT_EQ(port_up("right"), 0);
  const std::uint64_t bypassed = daemon->count("/ports/0/bypassed");
  RawSocket(*client).send(exchange(kUnknownSize, 10'000, 1).frames()[0].bytes);
  EXPECT_TRUE(eventually([&] { return port(0)["bypassed"] == bypassed + 1; }));

  middle->shell("tc qdisc del dev below root");
  ASSERT_TRUE(serves(1, 1));
  expect_carried(*client, *server);
}

// A TAP device has a queue for each descriptor that is open on it.
class BridgeOnTapDevice : public QuietLink {
 protected:
  void SetUp() override {
    if (access("/dev/net/tun", W_OK) != 0) GTEST_SKIP() << "needs /dev/net/tun";
    QuietLink::SetUp();
  }

  void make_device(const std::string& name, int queue_count) {
    for (int i = 0; i < queue_count; ++i) {
      ifreq request{};
      name.copy(request.ifr_name, IFNAMSIZ - 1);
      request.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_MULTI_QUEUE;
      queues.emplace_back(open("/dev/net/tun", O_RDWR | O_NONBLOCK | O_CLOEXEC));
      checked(ioctl(queues.back().get(), TUNSETIFF, &request), "cannot make a TAP device");
    }
    middle->shell(
        fmt::format("sysctl -q net.ipv6.conf.{0}.disable_ipv6=1; ip link set {0} up", name));
  }

  std::vector<Descriptor> queues;
};

// A macvlan has no channels to report, and receives on the queues of the interface below it.
TEST_F(BridgeOnTapDevice, ServesQueuesThatTheDriverDoesNotReport) {
  unplug("left");
  make_device("below", 3);
  middle->shell(
      "ethtool -K below gro off; "
      "ip link add name left link below numrxqueues 4 type macvlan mode passthru");
  bridge();
  const Bytes frame = exchange(kUnknownSize, 10'000, 1).frames()[0].bytes;
  ASSERT_GT(write(queues[2].get(), frame.data(), frame.size()), 0);
  ASSERT_TRUE(says("left receives on queue 2, which its driver does not report"));
  ASSERT_TRUE(serves(0, 3));
  for (const Descriptor& queue : queues)
    ASSERT_GT(write(queue.get(), frame.data(), frame.size()), 0);
  EXPECT_TRUE(daemon->has_forwarded(3));
  EXPECT_EQ(port(0)["bypassed"], 1);
}

TEST_F(BridgeOnTapDevice, CountsOnlyWhatLeavesWhenQueuesAreTakenAway) {
  unplug("right");
  make_device("right", 4);
  bridge({{"workers", 4}});
  queues.resize(1);
  std::uint64_t sent = 0;
  const auto accounts_for = [&](std::uint64_t offered) {
    std::array<char, 2048> frame{};
    while (read(queues[0].get(), frame.data(), frame.size()) > 0) ++sent;
    return daemon->count("/packets/forwarded") + daemon->count("/ports/0/bypassed") == sent &&
           daemon->count("/packets/dropped/transmit") == offered - sent;
  };
  send_flows(*client);
  ASSERT_TRUE(eventually([&] { return accounts_for(kFlows); }, 10s));
  ASSERT_TRUE(eventually([&] { return port(1)["queues"] == 1; }));
  const std::uint64_t lost = daemon->count("/packets/dropped/transmit");
  send_flows(*client);
  EXPECT_TRUE(eventually([&] { return accounts_for(std::uint64_t{2} * kFlows); }, 10s));
  EXPECT_EQ(daemon->count("/packets/dropped/transmit"), lost);
}

using BridgeOnManyQueues = QuietLink;

// The kernel's records of the pools are large enough to be among its virtual allocations.
TEST_F(BridgeOnManyQueues, TakesLittleOfTheKernelsMemory) {
  const auto megabytes = [&] {
    return std::stol(middle->shell(
               "awk '/^(VmallocUsed|SUnreclaim)/ {sum += $2} END {print sum}' /proc/meminfo")) /
           1024;
  };
  replug("left", {32, 32});
  replug("right", {32, 32});
  const auto before = megabytes();
  bridge();
  const auto taken = megabytes() - before;
  RecordProperty("kernel_megabytes", fmt::format("{}", taken));
  EXPECT_LT(taken, 300);
  expect_carried_both_ways();
}

using BridgeWithQdiscs = QuietLink;

TEST_F(BridgeWithQdiscs, WarnsOnlyOfThoseThatSomebodyConfigured) {
  bridge();
  daemon->stop();
  middle->shell("tc qdisc add dev right root tbf rate 1mbit burst 10k limit 100k");
  bridge();  // finds its own clsact and filter on both sides
  EXPECT_THAT(said(), HasSubstr("warning: the bridge bypasses what tc has on right: qdisc tbf;"));
  EXPECT_THAT(said(), testing::Not(HasSubstr("tc has on left")));
}

class BridgeSetupProcess : public QuietLink {
 protected:
  std::string pid() {
    const std::string line = middle->shell(
        fmt::format("grep -l '^PPid:.{}$' /proc/[0-9]*/status 2>/dev/null | cut -d/ -f3",
                    daemon->process().pid()));
    return line.substr(0, line.find('\n'));
  }
};

TEST_F(BridgeSetupProcess, KeepsLittleAndEndsWithTheDaemon) {
  bridge();
  const std::string folder = "/proc/" + pid();
  ASSERT_EQ(read_file(folder + "/comm"), "flowsieve-setup\n");
  EXPECT_TRUE(eventually([&] { return middle->shell("ls " + folder + "/fd") == "0\n2\n"; }, 5s));
  const std::string kept = middle->shell("grep CapPrm " + folder + "/status | cut -f2");
  // NET_ADMIN, NET_RAW, IPC_LOCK and BPF; and for a veth's far end, SYS_PTRACE and SYS_ADMIN.
  EXPECT_EQ(std::stoull(kept, nullptr, 16) & ~0x80'0028'7000ULL, 0);
  daemon->process().signal(SIGKILL);
  daemon->process().wait();
  daemon.reset();
  EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(folder + "/fd/0"); }));
}

TEST_F(BridgeSetupProcess, IsMissedOnlyWhenTheBridgeMustBeReopened) {
  bridge();
  kill(std::stoi(pid()), SIGKILL);
  expect_carried_both_ways();
  middle->shell("ip link set left mtu 1400; ip link set right mtu 1400");
  EXPECT_TRUE(says("the process flowsieve-setup has ended: restart the daemon"));
  expect_carried(*client, *server, "/ports/0/bypassed");
}

}  // namespace
}  // namespace flowsieve::test
