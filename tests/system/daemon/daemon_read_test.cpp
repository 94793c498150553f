#include <csignal>
#include <set>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "tests/support/captures.h"
#include "tests/support/running_daemon.h"

namespace flowsieve::test {
namespace {

using testing::HasSubstr;

// When the sweep comes by decides only whether an idle flow is said to end by timeout or shutdown.
// Only the daemon ends an event with its probe's name.
std::multiset<std::string> flow_events_in(const std::string& text) {
  std::multiset<std::string> events;
  for (std::string line : lines_of(text)) {
    if (line.find(R"("event_type":"flow")") == std::string::npos) continue;
    if (const auto at = line.find(R"("shutdown")"); at != std::string::npos)
      line.replace(at, 10, R"("timeout")");
    events.insert(line.substr(0, std::min(line.find(R"(,"probe":)"), line.size() - 1)));
  }
  return events;
}

void expect_verdicts_of_classify(const Command& input_and_model, std::size_t least_flows) {
  const auto output_of = [&](Command command) {
    command.insert(command.end(), input_and_model.begin(), input_and_model.end());
    const Finished end = run(command);
    EXPECT_EQ(end.status, 0) << end.err;
    return flow_events_in(end.out);
  };
  const auto expected = output_of({program("flowsieve"), "classify", "--format", "json"});
  ASSERT_GE(expected.size(), least_flows);
  for (const char* workers : {"1", "2", "4"}) {
    EXPECT_TRUE(output_of({program("flowsieved"), "--workers", workers, "--log", "-", "--read"}) ==
                expected)
        << workers << " workers";
  }
}

// Each direction has its own outer port, so only the inner headers tie them together.
Bytes in_vxlan(const Bytes& ip_packet, Direction direction) {
  const Bytes inner = join({{0x08, 0, 0, 0, 0, 0, 7, 0}, in_ethernet(ip_packet)});
  return in_ethernet(
      ip("203.0.113.1", "203.0.113.2", 17, udp(50'000 + index_of(direction), 4789, inner)));
}

TEST(DaemonRead, GivesTheVerdictsOfClassify) {
  std::vector<Frames> flows;
  for (std::uint16_t port = 2000; port < 2100; ++port) {
    flows.push_back(exchange(kVoiceSize, port).frames());
    flows.push_back(exchange(kBulkSize, port + 1000).frames(in_vxlan));
    flows.push_back(exchange(kBannedSize, port + 2000, 2)
                        .wait(std::chrono::minutes{2})
                        .client(kVoiceSize)
                        .frames());
    flows.push_back(Conversation::tcp()
                        .from("2001:db8::1", port)
                        .to("2001:db8::2", 80)
                        .handshake()
                        .client(80)
                        .server(65'000)
                        .close()
                        .frames());
  }
  const TempDir files;
  files.write("in/a.pcapng", pcapng(merge(flows)));
  const Frames raw =
      exchange(kVoiceSize, 9).frames([](const Bytes& packet, Direction) { return packet; });
  files.write("in/b.pcap", pcap(raw, {.link_type = 101}));
  expect_verdicts_of_classify(
      {files.path("in"), "--model", files.write("model.json", sized_model())}, 501);
}

TEST(DaemonRead, GivesTheVerdictsOfClassifyOnPublicCaptures) {
  SKIP_WITHOUT_DATA();
  expect_verdicts_of_classify({data_path("captures/android")}, 3000);
}

TEST(DaemonRead, WaitsForASlowLogAndLosesNothing) {
  constexpr int kFlows = 40'000;  // more events than a ring holds
  Frames frames;
  for (int port = 0; port < kFlows; ++port) {
    frames.push_back({in_ethernet(ip("192.0.2.1", "192.0.2.2", 17, udp(port, 9, {1}))), kEpoch});
  }
  const TempDir files;
  const Finished end = run({"sh", "-c", R"("$0" --read "$1" --log - | (sleep 1.5; wc -l))",
                            program("flowsieved"), files.write("in.pcap", pcap(frames))});
  EXPECT_EQ(std::stoi(end.out), 2 * kFlows) << end.err;
}

TEST(DaemonRead, ReportsADamagedCaptureAfterItsFlows) {
  const TempDir files;
  const std::string path =
      files.write("in.pcap", pcap(exchange(kVoiceSize, 9).frames()) + std::string(4096, '\xff'));
  const Finished end = run({program("flowsieved"), "--read", path, "--log", "-"});
  EXPECT_EQ(end.status, 1);
  EXPECT_THAT(end.err, HasSubstr(path));
  EXPECT_EQ(flow_events_in(end.out).size(), 1);
}

TEST(DaemonRead, FailsWhenItsLogIsLost) {
  const TempDir files;
  const std::string path = files.write("in.pcap", pcap(exchange(kVoiceSize, 9).frames()));
  const Finished end = run({program("flowsieved"), "--read", path, "--log", "/dev/full"});
  EXPECT_EQ(end.status, 1);
  EXPECT_THAT(end.err, HasSubstr("/dev/full: cannot write events: No space left"));
}

TEST(DaemonRead, StopsWhileAPipeIsSilent) {
  const TempDir files;
  const std::string pipe = files.path("pipe");
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const Descriptor held_open(open(pipe.c_str(), O_RDWR | O_CLOEXEC));
  const std::string capture = files.write("in.pcap", pcap(exchange(kBulkSize, 9, 2000).frames()));
  const Process writer({"cp", capture, pipe});
  Daemon daemon({"--read", pipe});
  ASSERT_TRUE(eventually([&] { return daemon.count("/packets/received") > 0; }));
  daemon.stop();
  EXPECT_EQ(daemon.events().size(), 2);
}

TEST(DaemonStart, GivesOneMessageForEachMistake) {
  const TempDir files;
  const std::string capture = files.write("in.pcap", pcap(exchange(kVoiceSize, 9).frames()));
  const std::string cut_model = files.write("cut.json", sized_model().substr(0, 100));
  const std::string typo = files.write("typo.json", R"({"polcy": {}})");
  const std::vector<std::tuple<Command, int, std::string>> mistakes{
      {{}, 2, "give --tap PORT, --bridge PORT,PORT or --read CAPTURE"},
      {{"--bridge", "one"}, 2, "--bridge: expected two ports"},
      {{"--read", capture, "--workers", "0"}, 2, "--workers: expected a whole number from 1 to 64"},
      {{"--read", capture, "--metrics", "9477"}, 2, "--metrics: expected an address and a port"},
      {{"--read", files.path("none.pcap")}, 1, "none.pcap"},
      {{"--read", typo}, 1, "typo.json"},
      {{"--read", capture, "--model", cut_model}, 1, "cut.json: not a usable model"},
      {{"--read", capture, "--log", files.path("no/log")}, 1, "no/log: cannot open the event log"},
      {{"--read", capture, "--socket", typo}, 1, "a file is in its way"},
      {{"--check", "--config", typo},
       1,
       R"(typo.json: unknown key "polcy"; did you mean "policy"?)"},
      {{"--tap", "no-such-port", "--socket", "off", "--metrics", "off"},
       1,
       "there is no interface 'no-such-port'"},
  };
  for (auto [command, status, message] : mistakes) {
    command.insert(command.begin(), program("flowsieved"));
    const Finished end = run(command);
    EXPECT_EQ(end.status, status) << end.err;
    EXPECT_THAT(lines_of(end.err), testing::ElementsAre(HasSubstr(message)));
  }
}

}  // namespace
}  // namespace flowsieve::test
