// What a live link must survive.
#include <atomic>
#include <csignal>
#include <numeric>
#include <thread>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "tests/system/daemon/bridged_link.h"

namespace flowsieve::test {
namespace {

using namespace std::chrono_literals;

// A sanitizer holds on to freed memory, and has memory of its own.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool kMemoryIsMeasurable = false;
#else
constexpr bool kMemoryIsMeasurable = true;
#endif

class BridgeUnderPing : public BridgedLink {
 protected:
  void SetUp() override {
    BridgedLink::SetUp();
    if (IsSkipped()) return;
    bridge();
    ping = client->start({"ping", "-nD", "-i", "0.01", "-W", "5", "-w", "120", "10.9.0.2"});
    await_replies();
  }

  std::vector<int> replies() const {
    std::vector<int> numbers;
    for (const std::string& line : lines_of(ping->out())) {
      const auto at = line.find("icmp_seq=");
      if (at != std::string::npos) numbers.push_back(std::stoi(line.substr(at + 9)));
    }
    return numbers;
  }

  void await_replies() const {
    const std::size_t before = replies().size();
    ASSERT_TRUE(eventually([&] { return replies().size() >= before + 20; }));
  }

  // Each reply's line starts with its time, in brackets.
  double longest_silence() const {
    std::vector<double> times;
    for (const std::string& line : lines_of(ping->out())) {
      if (line.starts_with('[')) times.push_back(std::stod(line.substr(1)));
    }
    std::adjacent_difference(times.begin(), times.end(), times.begin());
    return *std::max_element(times.begin() + 1, times.end());
  }

  // In pings lost, which a busy machine does not add to. They go out every 10 to 20 ms.
  int longest_gap() const {
    EXPECT_THAT(ping->out(), testing::Not(testing::HasSubstr("DUP!")));
    std::vector<int> numbers = replies();
    std::ranges::sort(numbers);
    int longest = 0;
    for (std::size_t i = 1; i < numbers.size(); ++i)
      longest = std::max(longest, numbers[i] - numbers[i - 1] - 1);
    RecordProperty("seconds_without_reply", fmt::format("{:.3f}", longest_silence()));
    return longest;
  }

  std::unique_ptr<Process> ping;
};

TEST_F(BridgeUnderPing, KeepsForwardingWhenKilledAndStartedAgain) {
  daemon->process().signal(SIGKILL);
  daemon->process().wait();
  await_replies();
  EXPECT_TRUE(call(7000).talk(kVoiceSize, 3));
  bridge();
  await_replies();
  EXPECT_GT(daemon->count("/packets/forwarded"), 10);
  EXPECT_LT(longest_gap(), 50);
}

TEST_F(BridgeUnderPing, KeepsForwardingWhenStopped) {
  daemon->stop();
  await_replies();
  EXPECT_LT(longest_gap(), 3);
}

TEST_F(BridgeUnderPing, KeepsForwardingWhileFrozen) {
  daemon->process().signal(SIGSTOP);
  await_replies();
  EXPECT_LT(longest_gap(), 60);
  daemon->process().signal(SIGCONT);
  EXPECT_GT(daemon->metric(R"(flowsieve_port_bypassed_packets_total{port="left"})"), 10);
}

using BridgeWithAStuckWorker = BridgedLink;

// The second worker has no queue of its own, and gets its flows from the first.
TEST_F(BridgeWithAStuckWorker, LeavesAllTrafficToTheKernelAndStopsFeedingTheWatchdog) {
  const ServiceManager manager;
  bridge({{"workers", 2}}, manager.launcher());
  ASSERT_TRUE(call(6000).talk(kVoiceSize, 1));
  const pid_t worker = std::stoi(middle->shell(
      fmt::format("grep -l worker-1 /proc/{}/task/*/comm | cut -d/ -f5", daemon->process().pid())));
  ASSERT_EQ(ptrace(PTRACE_SEIZE, worker, nullptr, nullptr), 0);
  ptrace(PTRACE_INTERRUPT, worker, nullptr, nullptr);
  waitpid(worker, nullptr, __WALL);

  // The qdisc counts only the frames that XDP leaves to the kernel.
  const auto frames_left_to_kernel = [&] {
    return std::stoi(
        middle->shell(R"(tc -s qdisc show dev left ingress | grep -oP '\d+(?= pkt)')"));
  };
  const int before = frames_left_to_kernel();
  const RawSocket sender(*client);
  EXPECT_TRUE(eventually([&] {
    sender.send(ethernet(join({be16(0x88b5), Bytes(50)})));
    return frames_left_to_kernel() > before;
  }));
  for (std::uint16_t port = 7000; port < 7008; ++port) EXPECT_TRUE(call(port).talk(kVoiceSize, 1));
  manager.forget();
  EXPECT_FALSE(manager.hears("WATCHDOG=1", 1s));
  ptrace(PTRACE_DETACH, worker, nullptr, nullptr);
  EXPECT_TRUE(manager.hears("WATCHDOG=1"));
}

using BridgeUnderLoad = BridgedLink;

TEST_F(BridgeUnderLoad, LosesNoPacketAndNoMemoryToAThousandReloads) {
  bridge(Json::parse(R"({"workers": 2, "policy": {"mode": "enforce", "classes": {
      "voice": {"action": "mark", "dscp": 46}, "bulk": {"action": "limit", "rate": "100Gbit"}}}})"));
  const std::array models{
      files.write("a.json", sized_model()),
      files.write("b.json", sized_model({{"voice", kVoiceSize}, {"bulk", kBulkSize}}))};
  std::atomic<std::uint64_t> sent = 0;
  std::jthread load([&, stream = call(7000)](const std::stop_token& stop) {
    constexpr int kInFlight = 32;
    for (; !stop.stop_requested(); sent += kInFlight) {
      for (int i = 0; i < kInFlight; ++i) stream.caller.send(kBulkSize);
      for (int i = 0; i < kInFlight; ++i) ASSERT_EQ(stream.callee.receive(), kBulkSize);
    }
  });
  Connection control = Connection::to_path(daemon->socket());
  const auto reload = [&](int times) {
    for (int i = 0; i < times; ++i) {
      const Json model = i % 3 == 2 ? Json::object() : Json{{"model", models[i % 3]}};
      EXPECT_TRUE(control.call("reload", model).contains("result"));
    }
    return daemon->metric("flowsieve_resident_memory_bytes");
  };
  const double before = reload(50);
  const double after = reload(1000);
  load = {};
  RecordProperty("packets", fmt::format("{}", sent.load()));
  RecordProperty("memory_growth", fmt::format("{}", after - before));
  EXPECT_GT(sent, 0);
  if (kMemoryIsMeasurable) {
    EXPECT_LT(after - before, 2 << 20);
  }
}

TEST_F(BridgeUnderLoad, AccountsForTheFramesThatTheDriverDrops) {
  for (const Host* host : {&*client, &*middle, &*server})
    host->shell("sysctl -q net.ipv6.conf.all.disable_ipv6=1");
  bridge();
  const auto arrived = [&] {
    return std::stoull(client->shell("awk '/eth0/ {print $11}' /proc/net/dev"));
  };
  const auto seen = [&] {
    return daemon->count("/packets/received") + daemon->count("/ports/0/bypassed");
  };
  const std::uint64_t offset = arrived() - seen();
  const RawSocket sender(*client);
  const Bytes frame = ethernet(join({be16(0x88b5), Bytes(50)}));
  const auto overflow = [&] {
    daemon->process().signal(SIGSTOP);
    for (int i = 0; i < 6000; ++i) sender.send(frame);
    daemon->process().signal(SIGCONT);
    return daemon->count("/packets/dropped/driver") > 0;
  };
  ASSERT_TRUE(eventually(overflow));
  EXPECT_TRUE(eventually([&] { return seen() + offset == arrived(); }));
  EXPECT_TRUE(daemon->has_forwarded(daemon->count("/packets/received") -
                                    daemon->count("/packets/dropped/driver")));
}

TEST_F(BridgeUnderLoad, CountsFramesForAPortThatIsDown) {
  bridge();
  server->shell("ip link set eth0 down");
  const RawSocket sender(*client);
  for (int i = 0; i < 100; ++i) sender.send(ethernet(join({be16(0x88b5), Bytes(50)})));
  EXPECT_TRUE(eventually([&] { return daemon->count("/packets/dropped/transmit") >= 100; }));
  EXPECT_TRUE(
      eventually([&] { return daemon->metric(R"(flowsieve_port_up{port="right"})") == 0; }));
  server->shell("ip link set eth0 up");
  EXPECT_TRUE(call(7000).talk(kVoiceSize, 3));
}

TEST_F(BridgeUnderLoad, SleepsWhenIdleUnlessToldToPoll) {
  const auto share_of_a_core = [&] {
    const double before = daemon->metric("flowsieve_cpu_seconds_total");
    std::this_thread::sleep_for(2s);
    return (daemon->metric("flowsieve_cpu_seconds_total") - before) / 2;
  };
  bridge({{"workers", 2}});
  const double sleeping = share_of_a_core();
  RecordProperty("share_of_a_core", fmt::format("{:.4f}", sleeping));
#ifndef __SANITIZE_THREAD__  // which makes each wake-up cost several times as much
  EXPECT_LT(sleeping, 0.05);
#endif
  daemon->stop();
  bridge({{"dataplane", {{"idle", "poll"}}}});
  EXPECT_GT(share_of_a_core(), std::max(0.05, 2 * sleeping));
  EXPECT_LT(daemon->metric(R"(flowsieve_worker_busy_seconds_total{worker="0"})"), 0.5);
}

class BridgeInAFlood : public BridgedLink, public testing::WithParamInterface<std::string> {};

TEST_P(BridgeInAFlood, KeepsVerdictsAndClassifiesNewFlows) {
  constexpr int kCapacity = 16384;
  constexpr int kRealFlows = 200;
  constexpr int kFloodPerPacket = 10 * kCapacity / kRealFlows / 3 + 1;
  bridge({{"log", false}, {"flows", {{"capacity", kCapacity}}}});
  ASSERT_TRUE(call(6000).talk(kBulkSize, 3));

  Bytes frame = (GetParam() == "Syn" ? Conversation::tcp().syn() : Conversation::udp().client(20))
                    .frames()[0]
                    .bytes;
  const RawSocket sender(*client);
  std::uint32_t source = 0x0b00'0000;
  double memory = 0;
  for (int flow = 0; flow < kRealFlows; ++flow) {
    const Call real = call(7000 + flow);
    for (int round = 0; round < 3; ++round) {
      for (int i = 0; i < kFloodPerPacket; ++i) {
        std::ranges::copy(be32(++source), frame.begin() + 26);
        sender.send(frame);
      }
      ASSERT_TRUE(real.talk(kVoiceSize, 1));
    }
    if (flow == kRealFlows / 10) memory = daemon->metric("flowsieve_resident_memory_bytes");
  }

  const double classified = daemon->metric(R"(flowsieve_verdicts_total{class="voice"})");
  const double growth = daemon->metric("flowsieve_resident_memory_bytes") - memory;
  RecordProperty("classified", fmt::format("{} of {}", classified, kRealFlows));
  RecordProperty("memory_growth", fmt::format("{}", growth));
  EXPECT_GE(daemon->count("/flows/begun"), 10 * kCapacity);
  EXPECT_GE(classified, 0.95 * kRealFlows);
  EXPECT_EQ(daemon->call("flows", {{"port", 6000}})["result"]["flows"].at(0)["class"], "bulk");
  if (kMemoryIsMeasurable) {
    EXPECT_LT(growth, 2 << 20);
  }
}

INSTANTIATE_TEST_SUITE_P(Of, BridgeInAFlood, testing::Values("Syn", "Udp"),
                         [](const auto& kind) { return kind.param; });

}  // namespace
}  // namespace flowsieve::test
