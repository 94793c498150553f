#include "cli/audit/sample_labeller.h"

#include <gmock/gmock.h>

#include "tests/support/conversation.h"
#include "tests/support/files.h"

namespace flowsieve::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;

Conversation web_request() {
  const std::string_view request = "GET / HTTP/1.1\r\nHost: example.org\r\n\r\n";
  return Conversation::tcp().handshake().client(Bytes(request.begin(), request.end()));
}

class Samples : public testing::Test {
 protected:
  // Sends the flow's packets but the one with the number `lost`.
  void send(std::uint64_t id, const Conversation& flow, std::uint64_t lost = 0) {
    std::uint64_t number = 0;
    for (const TestFrame& frame : flow.frames()) {
      if (++number == lost) continue;
      labeller.see(id, number,
                   {frame.bytes, frame.time, Instant{frame.time - kEpoch},
                    static_cast<std::uint32_t>(frame.bytes.size())});
    }
  }

  std::vector<std::string> column(const std::string& name) const {
    std::vector<std::string> cells;
    for (const CsvRow& row : csv_rows(table)) cells.push_back(row.at(name));
    return cells;
  }

  std::vector<std::pair<std::uint64_t, std::string>> labels;
  std::string table = flow_table_header();
  SampleLabeller labeller{[this](std::uint64_t id, const Flow& /*flow*/, std::string_view label) {
                            labels.emplace_back(id, label);
                          },
                          [this](std::string_view row) { table += row; }};
};

TEST_F(Samples, GiveALabelAtOnceAndARowAtTheEnd) {
  send(7, web_request().server(300));
  EXPECT_THAT(labels, ElementsAre(Pair(7, "http")));
  EXPECT_THAT(column("label"), IsEmpty());
  labeller.end(7, {5, 999});
  EXPECT_EQ(labels.size(), 1);
  EXPECT_THAT(column("label"), ElementsAre("http"));
  EXPECT_THAT(column("history"), ElementsAre("SsADd"));
  EXPECT_THAT(column("bytes"), ElementsAre("999"));
}

TEST_F(Samples, SettleALabelByTheLastPacketThatIsSampled) {
  Conversation flow = Conversation::tcp().handshake();
  for (std::uint64_t i = 3; i < kSampledPackets; ++i) flow.client(100);
  send(7, flow);
  EXPECT_THAT(labels, ElementsAre(Pair(7, "unknown")));
  labeller.end(7, {5000, 900'000});
  EXPECT_THAT(column("packets"), ElementsAre("5000"));
}

TEST_F(Samples, OfStunThatOutlastsThemGiveNoLabel) {
  const Bytes request = join({be16(1), be16(0), be32(0x2112a442), Bytes(12, 9)});
  Conversation flow = Conversation::udp();
  for (std::uint64_t i = 0; i < kSampledPackets; ++i) flow.client(request);
  send(7, flow);
  labeller.end(7, {5000, 900'000});
  EXPECT_THAT(labels, IsEmpty()) << "media may have followed";
  EXPECT_THAT(column("label"), ElementsAre(""));
}

TEST_F(Samples, OfAFlowThatMissesAPacketGiveNoRow) {
  for (const std::uint64_t lost : {1, 2, 4}) {
    send(lost, web_request(), lost);
    labeller.end(lost, {4, 999});
  }
  EXPECT_THAT(labels, IsEmpty());
  EXPECT_THAT(column("label"), IsEmpty());
}

TEST_F(Samples, ThatWereCutTooShortGiveARowAndNoLabel) {
  const TestFrame sent = Conversation::udp().client(300).frames().front();
  labeller.see(7, 1, {std::span(sent.bytes).first(50), sent.time, Instant{}, 342});
  labeller.end(7, {1, 342});
  EXPECT_THAT(labels, IsEmpty());
  EXPECT_THAT(column("label"), ElementsAre(""));
}

TEST_F(Samples, DoNotJoinAnEarlierFlowWhoseEndWasLost) {
  send(1, Conversation::udp().client(10).server(20));
  send(2, Conversation::udp().wait(std::chrono::minutes{5}).client(30).server(40));
  labeller.end(2, {2, 999});
  EXPECT_THAT(column("data1"), ElementsAre("30"));
}

}  // namespace
}  // namespace flowsieve::test
