// The daemon on veth pairs, between real programs.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "tests/system/daemon/bridged_link.h"

namespace flowsieve::test {
namespace {

using testing::HasSubstr;
using Bridge = BridgedLink;
using Tap = BridgedLink;

// What arrives at a host, as a capture file.
class Tcpdump {
 public:
  Tcpdump(const Host& host, const std::string& filter, std::size_t count)
      : process_(host.start({"tcpdump", "-i", "eth0", "-Q", "in", "--immediate-mode", "-s", "9100",
                             "-B", "16384", "-w", "-", "-c", std::to_string(count), filter})) {
    EXPECT_TRUE(eventually([&] { return process_->err().find("listening") != std::string::npos; }));
  }

  std::string file() {
    EXPECT_TRUE(eventually([&] { return !process_->running(); })) << "too few frames arrived";
    return files_.write("seen.pcap", process_->out());
  }

  std::string decoded() { return run({"tcpdump", "-nvv", "-r", "-"}, read_file(file())).out; }

 private:
  TempDir files_;
  std::unique_ptr<Process> process_;
};

TEST_F(Tap, ShowsCurlsVerdictWhileItsConnectionIsOpen) {
  const Host::Visit at_client(*client);
  middle->shell(
      "ip link add name wire up type bridge; ip link set left master wire; ip link set right "
      "master wire");
  daemon.emplace(Command{"--tap", "eth0"});  // the client's own interface, which must go on working
  const Process watch({program("flowsieve"), "ctl", "--socket", daemon->socket(), "watch"});
  ASSERT_TRUE(eventually([&] { return daemon->count("/events/subscribers") == 1; }));
  const auto web = web_server(100, 200);
  Process curl({"curl", "-s", "--noproxy", "*", "http://10.9.0.2/"});

  ASSERT_TRUE(eventually([&] { return !parse_lines(watch.out()).empty(); }));
  EXPECT_TRUE(curl.running());
  const Json event = parse_lines(watch.out()).front();
  EXPECT_EQ(event["event_type"], "verdict");
  EXPECT_EQ(event["class"], "web");
  EXPECT_EQ(event["dest_port"], 80);
  EXPECT_EQ(run({"promtool", "check", "metrics"}, daemon->scrape()).status, 0);
}

TEST_F(Bridge, CarriesCurlOverBothVersionsOfIpAndMarksIt) {
  bridge(Json::parse(
      R"({"policy": {"mode": "enforce", "classes": {"web": {"action": "mark", "dscp": "AF21"}}}})"));
  for (const auto& [host, mark] :
       {std::pair{"10.9.0.2", "tos 0x48"}, {"[fd09::2]", "class 0x48"}}) {
    const auto web = web_server(1'000'000, 1'000'000);
    Tcpdump at_client(*client, "tcp", 20);
    EXPECT_EQ(client->shell(fmt::format("curl -sS --noproxy '*' -m 30 'http://{}/'", host)).size(),
              1'000'000);
    EXPECT_THAT(at_client.decoded(), testing::AllOf(HasSubstr(mark), Not(HasSubstr("incorrect")),
                                                    Not(HasSubstr("bad cksum"))));
  }
}

TEST_F(Bridge, MarksAUdpStreamUntilItIsToldToBypass) {
  bridge(Json::parse(
      R"({"workers": 2, "policy": {"mode": "enforce", "classes": {"voice": {"action": "mark", "dscp": 46}}}})"));
  const Call voice = call(5004);
  ASSERT_TRUE(voice.talk(kVoiceSize, 3));
  const auto next_datagram = [&] {
    Tcpdump at_server(*server, "udp", 1);
    EXPECT_TRUE(voice.talk(kVoiceSize, 1));
    return at_server.decoded();
  };
  EXPECT_THAT(next_datagram(), testing::AllOf(HasSubstr("tos 0xb8"), HasSubstr("udp sum ok")));
  ASSERT_EQ(daemon->ctl({"mode", "bypass"}).status, 0);
  EXPECT_THAT(next_datagram(), testing::AllOf(HasSubstr("tos 0x0"), HasSubstr("udp sum ok")));
}

TEST_F(Bridge, PassesEveryKindOfFrameByteForByteAndOnce) {
  bridge({{"workers", 2}});
  const Bytes datagram = ip("192.0.2.1", "192.0.2.2", 17, udp(1, 2, Bytes(1400, 7)));
  Bytes wrong_checksum = datagram;
  wrong_checksum[26] = 0x55;
  const std::vector<Bytes> frames{
      ethernet(join({be16(0x0806), Bytes(46, 1)})),
      ethernet(join({be16(0x8100), be16(0xa00c), be16(0x0800), datagram})),
      ethernet(join({be16(0x88a8), be16(100), be16(0x8100), be16(12), be16(0x0800), datagram})),
      ethernet(join({be16(0x0800), {0x45, 0, 0}})),
      ethernet(join({be16(0x88cc), Bytes(1500, 3)})),
      in_ethernet(wrong_checksum),
  };
  const Bytes& any = frames[0];
  Tcpdump at_server(
      *server, fmt::format("ether src {:02x}", fmt::join(any.begin() + 6, any.begin() + 12, ":")),
      frames.size());
  const RawSocket sender(*client);
  for (const Bytes& frame : frames) sender.send(frame);
  EXPECT_THAT(frames_in(at_server.file()), testing::UnorderedElementsAreArray(frames));
}

// A switch in the client takes the tag out of the frame, and leaves it to eth0 to put it back.
TEST_F(Bridge, KeepsTheTagsThatAFarEndLeavesToItsNic) {
  client->shell(
      "ip link add name in type veth peer name out; ip link add name switch up type bridge; "
      "ip link set in up; ip link set out up master switch; ip link set eth0 master switch");
  const auto resident = client->start({"sleep", "60"});  // by which the namespace can be found
  bridge();
  const Bytes frame = ethernet(join({be16(0x8100), be16(12), be16(0x88b5), Bytes(50)}));
  Tcpdump at_server(*server, "ether proto 0x88b5", 1);
  RawSocket(*client, "in").send(frame);
  EXPECT_THAT(frames_in(at_server.file()), testing::ElementsAre(frame));
}

TEST_F(Bridge, CarriesFragments) {
  bridge({{"workers", 2}});
  for (std::uint16_t port = 7000; port < 7008; ++port) {
    EXPECT_TRUE(call(port).talk(20'000, 3));
    EXPECT_TRUE(call(port, "fd09::").talk(20'000, 3));
  }
}

TEST_F(Bridge, CarriesJumboFramesOrRefusesToStart) {
  middle->shell("ip link set left mtu 9000; ip link set right mtu 9000");
  for (const Host* host : {&*client, &*server}) host->shell("ip link set eth0 mtu 9000");
  try {
    bridge({{"workers", 2}});
  } catch (const std::runtime_error& refusal) {
    EXPECT_THAT(refusal.what(), HasSubstr("its jumbo MTU takes Linux 6.6"));
    GTEST_SKIP() << "needs Linux 6.6";
  }
  EXPECT_TRUE(call(7000).talk(8972, 200));
  EXPECT_GE(daemon->count("/packets/bytes"), 400 * 9014);
}

TEST_F(Bridge, RefusesWhatWouldLoseFramesOrLoop) {
  const auto refusal_of = [](const char* ports) {
    const Finished end = run({program("flowsieved"), "--bridge", ports, "--socket", "off"});
    EXPECT_EQ(end.status, 1);
    return end.err;
  };
  middle->shell("ip link add name one type veth peer name two; ip link set right mtu 1400");
  EXPECT_THAT(refusal_of("one,two"), HasSubstr("the two ends of one veth pair"));
  EXPECT_THAT(refusal_of("left,right"), HasSubstr("ip link set right mtu 1500"));
  middle->shell("ip address add 192.0.2.1/24 dev one");
  EXPECT_THAT(refusal_of("left,one"), HasSubstr("one has the address 192.0.2.1/24"));
  EXPECT_THAT(refusal_of("lo,left"), HasSubstr("lo is not an Ethernet interface"));
  middle->shell("ip link set right mtu 1500");
  bridge();
  EXPECT_THAT(refusal_of("left,right"), HasSubstr("left already has an XDP program"));
  EXPECT_TRUE(call(7000).talk(kVoiceSize, 1));
}

TEST_F(Bridge, RunsAsAnotherUserAndKeepsNoCapability) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "the sanitizer's own thread blocks signals, and so keeps its capabilities";
#endif
  bridge({{"workers", 2}}, as_plain_user());
  EXPECT_TRUE(call(7000).talk(kVoiceSize, 3));
  EXPECT_EQ(daemon->count("/flows/active"), 1);
  const std::string sets = middle->shell(
      fmt::format("grep -hE 'Cap(Inh|Prm|Eff|Amb)' /proc/{}/task/*/status | cut -f2 | sort -u",
                  daemon->process().pid()));
  EXPECT_EQ(sets, "0000000000000000\n");
}

class BridgeLimit : public BridgedLink, public testing::WithParamInterface<int> {};

TEST_P(BridgeLimit, HoldsIperfToItsRate) {
  constexpr double kRate = 20e6;
  Json configuration = Json::parse(
      R"({"policy": {"mode": "enforce", "classes": {"iperf": {"action": "limit", "rate": "20Mbit"}}}})");
  configuration["workers"] = GetParam();
  bridge(configuration);
  const auto receiver = server->start({"iperf3", "--server", "--one-off"});
  ASSERT_TRUE(server->listens_on(5201));
  const Json report = Json::parse(
      client->shell("iperf3 -c 10.9.0.2 --json --parallel 8 --cport 42000 --omit 1 --time 5"));
  const double rate = report["end"]["sum_received"]["bits_per_second"];
  RecordProperty("bits_per_second", fmt::format("{:.0f}", rate));
  EXPECT_NEAR(rate, kRate, kRate / 10);
  const Json workers = daemon->status()["workers"];
  for (const Json& worker : workers) EXPECT_GT(worker["packets"], 0);
}

INSTANTIATE_TEST_SUITE_P(Workers, BridgeLimit, testing::Values(1, 2),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace flowsieve::test
