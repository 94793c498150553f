// The figures of docs/model-card.md, as floors.
#include <numeric>
#include <random>
#include <set>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include "core/packet/packet.h"
#include "models/chain/model_file.h"
#include "tests/support/captures.h"
#include "tests/support/process.h"

namespace flowsieve::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::Field;

class Scores {
 public:
  explicit Scores(Command inputs, const std::string& table = "") {
    inputs.insert(inputs.begin(), {"evaluate", "--format", "json"});
    nlohmann::json::parse(run_flowsieve(inputs, table).out).at("confusion").get_to(matrix_);
  }

  double recall(const std::string& name) const {
    return share([&](auto& truly, auto&) { return truly == name; }, name);
  }

  double precision(const std::string& name) const {
    return count([&](auto& truly, auto& called) { return truly == name && called == name; }) /
           count([&](auto&, auto& called) { return called == name; });
  }

  // Of the flows that libndpi names as a protocol with no class.
  double others_left_unknown() const {
    const Model model = shipped_model();
    return share(
        [&](auto& truly, auto&) { return truly != "unknown" && !find_stage(model, truly); },
        "unknown");
  }

 private:
  using Cells = std::function<bool(const std::string& truly, const std::string& called)>;

  double share(const Cells& among, const std::string& verdict) const {
    return count([&](auto& truly, auto& called) {
             return among(truly, called) && called == verdict;
           }) /
           count(among);
  }

  double count(const Cells& cells) const {
    double flows = 0;
    for (const auto& [truly, row] : matrix_) {
      for (const auto& [called, cell] : row) flows += cells(truly, called) ? cell : 0;
    }
    return flows;
  }

  std::map<std::string, std::map<std::string, int>> matrix_;
};

std::string left_out_list() { return source_path("models/pretrained/left-out.txt"); }

std::vector<std::string> verdicts_on(const std::string& capture) {
  std::vector<std::string> verdicts;
  for (const CsvRow& row :
       csv_rows(run_flowsieve({"classify", "-", "--format", "csv"}, capture).out)) {
    verdicts.push_back(row.at("start") + ' ' + row.at("class"));
  }
  std::ranges::sort(verdicts);
  return verdicts;
}

std::size_t byte_at(const std::string& capture, std::size_t at) {
  return static_cast<std::uint8_t>(capture.at(at));
}

// Lets `edit` change each transport header in a little-endian pcap of plain Ethernet.
std::string edited(std::string capture, const auto& edit) {
  for (std::size_t record = 24; record < capture.size();
       record += 16 + byte_at(capture, record + 8) + 256 * byte_at(capture, record + 9)) {
    const std::size_t ip = record + 16 + 14;
    edit(capture, ip + (byte_at(capture, ip) >> 4 == 6 ? 40 : 20));
  }
  return capture;
}

// Maps every port to another, the same each time.
std::string with_shuffled_ports(const std::string& original) {
  std::vector<std::uint16_t> ports(UINT16_MAX + 1);
  std::iota(ports.begin(), ports.end(), 0);
  std::ranges::shuffle(ports, std::mt19937(ports.size()));
  return edited(original, [&](std::string& capture, std::size_t transport) {
    for (const std::size_t at : {transport, transport + 2}) {
      const std::uint16_t port = ports[256 * byte_at(capture, at) + byte_at(capture, at + 1)];
      capture[at] = static_cast<char>(port >> 8);
      capture[at + 1] = static_cast<char>(port);
    }
  });
}

// Without an MSS to go by, merged frames stay whole.
std::string without_mss(const std::string& original) {
  return edited(original, [](std::string& capture, std::size_t tcp) {
    const std::size_t options = tcp + 20;
    if (options + 4 > capture.size() || (byte_at(capture, tcp + 13) & TcpFlags::kSyn) == 0) return;
    if (capture.compare(options, 4, "\x02\x04\x05\xb4") == 0) capture.replace(options, 4, 4, '\1');
  });
}

// The classes of a folder's long UDP flows, as a tap sees them that misses their first datagrams.
class LongFlows {
 public:
  LongFlows(const std::string& kind, std::size_t missed) {
    for (const auto& file : std::filesystem::directory_iterator(data_path("long-udp/" + kind))) {
      const std::string capture = joined_at(read_file(file.path()), missed);
      for (const CsvRow& row :
           csv_rows(run_flowsieve({"classify", "-", "--format", "csv"}, capture).out)) {
        if (std::stoul(row.at("packets")) >= kStretch) classes_.push_back(row.at("class"));
      }
    }
  }

  double share(const std::string& name) const {
    return static_cast<double>(std::ranges::count(classes_, name)) /
           static_cast<double>(classes_.size());
  }

 private:
  // For a little-endian pcap of bare IPv4.
  static std::string joined_at(const std::string& capture, std::size_t missed) {
    std::string kept = capture.substr(0, 24);
    std::map<std::set<std::string>, std::size_t> seen;
    for (std::size_t record = kept.size(); record < capture.size();) {
      const std::size_t size =
          16 + byte_at(capture, record + 8) + 256 * byte_at(capture, record + 9);
      const auto endpoint = [&, ip = record + 16](std::size_t side) {
        return capture.substr(ip + 12 + 4 * side, 4) + capture.substr(ip + 20 + 2 * side, 2);
      };
      if (++seen[{endpoint(0), endpoint(1)}] > missed) kept += capture.substr(record, size);
      record += size;
    }
    return kept;
  }

  std::vector<std::string> classes_;
};

TEST(ShippedModel, CertifiesSixteenClassesAlsoOverFullWindows) {
  const Model model = shipped_model();
  EXPECT_EQ(model.stages.size(), 16);
  EXPECT_THAT(model.stages, Each(Field(&Stage::enabled, true)));
  const Certificate certificate = model.certificate.value_or(Certificate{});
  EXPECT_EQ(certificate.split, SplitKind::kGiven);
  for (const auto& evidence :
       {certificate.limits, certificate.full_windows.value_or(std::vector<Evidence>{})}) {
    for (const Stage& stage : model.stages) {
      EXPECT_TRUE(std::ranges::any_of(evidence, [&](const Evidence& one) {
        return one.limit == Limit{Rate::kFar, stage.name, {}, std::min(one.limit.at_most, 0.005)};
      })) << stage.name;
    }
    EXPECT_THAT(evidence,
                Contains(Field(&Evidence::limit, Limit{Rate::kFdr, "bittorrent", {}, 0.05})));
    for (const Evidence& one : evidence) EXPECT_LE(one.bound, one.limit.at_most);
  }
}

TEST(ShippedModel, ReadsNoTcpOption) {
  EXPECT_THAT(features_read(shipped_model()), testing::Not(Contains("window_scale")));
}

TEST(ShippedModel, CallsTlsHoweverTheHandshakeIsCutIntoSegments) {
  const auto tls = [] { return Conversation::tcp().handshake(); };
  for (const Conversation& flow :
       {tls().client(517).server(1448).server(1448).server(1100).client(80).client(412),
        tls().client(517).server(3996).client(80).client(412).server(542).server(7240),
        tls().client(1448).client(420).server(1448).server(1448).server(900).client(64),
        tls().client(1868).server(3796).client(64).client(92).client(470).server(580)}) {
    EXPECT_THAT(verdicts_on(pcap(flow.frames())), testing::ElementsAre(testing::EndsWith(" tls")));
  }
}

TEST(ShippedModel, CallsDnsOnlyWhatIsAnswered) {
  const auto verdict = [](const Conversation& flow) {
    return verdicts_on(pcap(flow.frames())).at(0);
  };
  EXPECT_THAT(verdict(Conversation::udp().client(37).server(69)), testing::EndsWith(" dns"));
  EXPECT_THAT(verdict(Conversation::udp().client(37)), testing::EndsWith(" unknown"));
}

TEST(ShippedModel, NamesACallThatOpensWithStunAndNotItsOpeningAlone) {
  using namespace std::chrono_literals;
  Conversation flow = Conversation::udp();
  // Checks whose sizes are all multiples of 16 pass for WireGuard, as the model card says.
  for (int check = 0; check < 3; ++check) flow.client(100).server(64).wait(50ms);
  EXPECT_THAT(verdicts_on(pcap(flow.frames())),
              testing::ElementsAre(testing::Not(testing::EndsWith(" rtp"))));
  for (int frame = 0; frame < 50; ++frame)
    flow.client(90 + frame * 7 % 31).server(85 + frame * 11 % 37).wait(18ms);
  EXPECT_THAT(verdicts_on(pcap(flow.frames())), testing::ElementsAre(testing::EndsWith(" rtp")));
}

TEST(ShippedModel, IgnoresPorts) {
  const std::string sample = run({"zcat", source_path("demo/sample.pcap.gz")}).out;
  const std::string moved = with_shuffled_ports(sample);
  ASSERT_NE(moved, sample);
  EXPECT_THAT(verdicts_on(sample), Contains(testing::EndsWith(" dns")));
  EXPECT_EQ(verdicts_on(moved), verdicts_on(sample));
}

TEST(ShippedModel, FindsProgramsLeftOutOfTraining) {
  const Scores scores({"-"}, run({"zgrep", "-F", "-e", "scenario,", "-f", left_out_list(),
                                  source_path("models/lab/flows.csv.gz")})
                                 .out);
  for (const char* name :
       {"ssh", "smtp", "imap", "pop3", "xmpp", "sip", "stun", "ntp", "rtp", "openvpn"}) {
    EXPECT_GE(scores.recall(name), 0.8) << name;
  }
  // This misses that aim, and must not fall further.
  EXPECT_GE(scores.recall("bittorrent"), 0.5);
}

TEST(ShippedModel, CarriesOverToDevicesLeftOutOfTraining) {
  SKIP_WITHOUT_DATA();
  Command devices;
  for (const std::string& line : lines_of(read_file(left_out_list()))) {
    if (line.starts_with("iot/")) devices.push_back(data_path("captures/" + line));
  }
  const Scores scores(devices);
  for (const char* name : {"tls", "http"}) EXPECT_GE(scores.precision(name), 0.95) << name;
  EXPECT_GE(scores.recall("tls"), 0.95);
  EXPECT_GE(scores.others_left_unknown(), 0.9);
  EXPECT_GE(scores.recall("http"), 0.95);
}

// The phone's gateway merged a server's certificates into a few frames, which leaves room in the
// window for the client's answer.
TEST(ShippedModel, FindsTlsInFramesThatAreStillMerged) {
  SKIP_WITHOUT_DATA();
  const TempDir android;
  const std::filesystem::path source = data_path("captures/android");
  for (const auto& file : std::filesystem::recursive_directory_iterator(source)) {
    if (file.is_regular_file())
      android.write(file.path().lexically_relative(source), without_mss(read_file(file.path())));
  }
  EXPECT_GE(Scores({android.path(), data_path("captures/ndpi")}).recall("tls"), 0.95);
}

TEST(ShippedModel, CarriesOverToOtherNetworks) {
  SKIP_WITHOUT_DATA();
  const Scores scores({data_path("captures/android"), data_path("captures/ndpi")});
  EXPECT_GE(scores.precision("tls"), 0.98);
  EXPECT_GE(scores.precision("quic"), 0.95);
  EXPECT_GE(scores.recall("quic"), 0.95);
  EXPECT_GE(scores.recall("dns"), 0.9);
  EXPECT_GE(scores.recall("http"), 0.7);
  EXPECT_GE(scores.recall("tls"), 0.95);

  // These miss the card's aims, and must not fall further.
  EXPECT_GE(scores.precision("dns"), 0.89);
  EXPECT_GE(scores.precision("http"), 0.66);
  EXPECT_GE(scores.others_left_unknown(), 0.8);
}

TEST(ShippedModel, FindsCallsAndLeavesQuicAloneWhereverTheyAreJoined) {
  SKIP_WITHOUT_DATA();
  for (const std::size_t missed : {0, 10, 25, 50, 90}) {
    const LongFlows quic("quic", missed);
    EXPECT_GE(quic.share("quic") + quic.share("unknown"), 0.99) << missed;

    // These miss their aims, and must not fall further.
    EXPECT_LE(quic.share("bittorrent"), 0.0025) << missed;
    EXPECT_GE(LongFlows("call", missed).share("rtp"), 0.65) << missed;
  }
}

TEST(ShippedModel, TakesNoAnnouncementForACall) {
  SKIP_WITHOUT_DATA();
  std::vector<std::string> classes;
  for (const CsvRow& row :
       csv_rows(run_flowsieve({"classify", data_path("captures"), "--format", "csv"}).out)) {
    if (std::set<std::string>{"67", "68", "547", "1900", "5353"}.contains(row.at("dest_port")))
      classes.push_back(row.at("class"));
  }
  EXPECT_GT(classes.size(), 1000);
  EXPECT_THAT(classes, Each(testing::Ne("rtp")));
}

TEST(Lab, RecordsCurlAgainstNginx) {
  if (geteuid() != 0 ||
      run({"sh", "-c", "test -x /usr/sbin/nginx && /usr/bin/python3 -c 'import cryptography'"})
              .status != 0) {
    GTEST_SKIP() << "needs root, nginx and python3-cryptography";
  }
  const TempDir folder;
  const std::string table = folder.path("flows.csv.gz");
  const Finished lab = run({"env", "-C", source_path(""), "/usr/bin/python3", "-B", "-m",
                            "models.lab", "record", "http/curl/nginx", "--runs", "1", "--table",
                            table, "--flowsieve", program("flowsieve")});
  ASSERT_EQ(lab.status, 0) << lab.err;
  const auto flows = csv_rows(run({"zcat", table}).out);
  EXPECT_GE(flows.size(), 8);
  EXPECT_THAT(flows, Each(Contains(testing::Pair("label", "http"))));
}

}  // namespace
}  // namespace flowsieve::test
