#include <csignal>

#include <gmock/gmock.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "tests/support/captures.h"
#include "tests/support/running_daemon.h"

namespace flowsieve::test {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

// On a free port of loopback.
struct UdpListener {
  UdpListener() {
    socklen_t size = sizeof address;
    checked(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size), "bind");
    getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size);
    port = std::to_string(ntohs(address.sin_port));
  }

  // Connected to itself, it refuses every other sender, and no other test can take the port.
  void refuse_others() const {
    checked(connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "connect");
  }

  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  Descriptor socket{::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  std::string port;
};

// Short flows of both families, and a call of five minutes.
Frames with_a_long_call() {
  Conversation call = Conversation::udp();
  for (int i = 0; i < 1500; ++i) call.client(kVoiceSize).server(kVoiceSize).wait(180ms);
  Conversation ipv6 = Conversation::tcp();
  ipv6.from("2001:db8::1", 5000).to("2001:db8::2", 80).handshake().client(80).server(900).close();
  std::vector<Frames> parts{call.frames(), ipv6.frames()};
  for (int port = 1; port <= 100; ++port) parts.push_back(exchange(kBulkSize, port).frames());
  return merge(parts);
}

Finished export_capture(const TempDir& files, const std::string& capture, const std::string& port,
                        const std::string& probe) {
  return run({program("flowsieved"), "--read", capture, "--model",
              files.write("model.json", sized_model()), "--log", "-", "--ipfix",
              "127.0.0.1:" + port, "--probe", probe});
}

TEST(Ipfix, GivesNfdumpTheTotalsOfTwoDaemonsEventLogs) {
  const TempDir files;
  const TempDir collected;
  const std::string port = UdpListener().port;
  Process collector({"nfcapd", "-b", "127.0.0.1", "-p", port, "-w", collected.path()});
  const auto queue = [&] { return split(run({"ss", "-Huan", "sport", port}).out, '\n'); };
  ASSERT_TRUE(eventually([&] { return !queue().empty() && !queue().front().empty(); }));

  std::uint64_t packets = 0;
  std::uint64_t bytes = 0;
  const std::map<std::string, std::string> captures{
      {"north", files.write("call.pcap", pcap(with_a_long_call()))},
      {"south", source_path("demo/sample.pcap.gz")}};
  for (const auto& [probe, capture] : captures) {
    const Finished daemon = export_capture(files, capture, port, probe);
    ASSERT_THAT(daemon.err, HasSubstr("sent, 0 lost"));
    for (const Json& event : parse_lines(daemon.out)) {
      ASSERT_EQ(event["probe"], probe);
      if (event["event_type"] != "flow") continue;
      for (const std::string side : {"_toserver", "_toclient"}) {
        packets += event["flow"]["pkts" + side].get<std::uint64_t>();
        bytes += event["flow"]["bytes" + side].get<std::uint64_t>();
      }
    }
    ASSERT_TRUE(eventually([&] { return queue().at(0).starts_with("UNCONN 0 "); }));
  }
  collector.signal(SIGTERM);
  collector.wait();

  const std::string totals = run({"nfdump", "-R", collected.path(), "-N"}).out;
  EXPECT_THAT(totals, HasSubstr("total bytes: " + std::to_string(bytes) +
                                ", total packets: " + std::to_string(packets) + ","));
  const Finished call =
      run({"nfdump", "-R", collected.path(), "-q", "src ip 192.0.2.1 and src port 40000"});
  EXPECT_GE(lines_of(call.out).size(), 4) << "interim records";
  std::printf("%lu packets and %lu bytes\n", packets, bytes);
}

TEST(Ipfix, NamesTheClassSoThatTsharkDecodesIt) {
  const TempDir files;
  const UdpListener collector;
  export_capture(files, files.write("in.pcap", pcap(with_a_long_call())), collector.port, "north");
  Conversation datagrams = Conversation::udp();
  datagrams.to("192.0.2.9", 4739);
  Bytes message(2000);
  for (ssize_t size = 0;
       (size = recv(collector.socket.get(), message.data(), message.size(), MSG_DONTWAIT)) > 0;) {
    datagrams.client(Bytes(message.begin(), message.begin() + size));
  }
  const std::string decoded =
      run({"tshark", "-V", "-r", files.write("out.pcap", pcap(datagrams.frames()))}).out;
  for (const char* text : {"ApplicationName: voice", "ApplicationName: bulk", "USER-Defined",
                           "SrcAddr: 2001:db8::1", "Active timeout"}) {
    EXPECT_NE(decoded.find(text), std::string::npos) << text;
  }
  EXPECT_EQ(decoded.find("Malformed"), std::string::npos);
  EXPECT_EQ(decoded.find("Unexpected flow sequence"), std::string::npos);
}

TEST(Ipfix, CountsWhatACollectorThatIsDownHasMissed) {
  const TempDir files;
  std::vector<Frames> flows;
  for (int port = 1; port <= 300; ++port) flows.push_back(exchange(kBulkSize, port).frames());
  const UdpListener collector;
  collector.refuse_others();
  Daemon daemon(capture_tap(files, merge(flows)), {{"ipfix", "127.0.0.1:" + collector.port},
                                                   {"flows", {{"timeouts", {{"udp", 1}}}}}});
  EXPECT_TRUE(daemon.has_forwarded(2400));
  EXPECT_TRUE(eventually([&] {
    const Json status = daemon.status();
    return status["flows"]["active"] == 0 && status["ipfix"]["lost"] >= 600 &&
           status["ipfix"]["lost"] == status["ipfix"]["sent"];
  })) << daemon.status();
  EXPECT_GE(daemon.metric(R"(flowsieve_ipfix_records_total{result="lost"})"), 600);
  daemon.stop();
  EXPECT_THAT(daemon.process().err(), HasSubstr("are lost: Connection refused"));
}

}  // namespace
}  // namespace flowsieve::test
