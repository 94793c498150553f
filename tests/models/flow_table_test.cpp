#include "models/dataset/flow_table.h"

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "models/dataset/cell_values.h"

namespace flowsieve::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

struct ReadRow {
  std::string label;
  std::optional<Time> start;
  Observation observation;
  std::vector<Datagram> datagrams;

  friend bool operator==(const ReadRow&, const ReadRow&) = default;
};

std::vector<ReadRow> read_rows(std::string_view text, std::size_t piece = 1 << 20,
                               TableNeeds needs = {
                                   .window_length = 2, .rhythm = true, .label = true}) {
  std::vector<ReadRow> rows;
  FlowTableReader reader("t.csv", std::move(needs), [&](const FlowRow& row) {
    rows.push_back({std::string(row.label),
                    row.start,
                    row.observation,
                    {row.datagrams.begin(), row.datagrams.end()}});
  });
  for (std::size_t at = 0; at < text.size(); at += piece) reader.feed(text.substr(at, piece));
  reader.finish();
  return rows;
}

void expect_complaint(const std::string& text, const std::string& about) {
  EXPECT_THAT([&] { read_rows(text); }, ThrowsMessage<std::runtime_error>(HasSubstr(about)));
}

constexpr std::string_view kCleanTable =
    "start,label,data1,data2\n1592636964.25,tls,517,-1440\n1592636965,dns,40,\n";

TEST(FlowTable, ReadsSizesLabelsAndTimes) {
  const auto rows = read_rows(kCleanTable);
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0].label, "tls");
  EXPECT_EQ(rows[0].start, Time{1592636964250ms});
  EXPECT_EQ(rows[0].observation.sizes[1], -1440);
  EXPECT_EQ(rows[1].observation.count, 1);
}

TEST(FlowTable, ReadsWhatSpreadsheetsAndDataToolsSave) {
  for (const char* text : {
           "\xEF\xBB\xBFStart;LABEL; Data1 "
           ";data2\r\n1592636964,25;tls;517;-1440\r\n;;;\r\n1592636965;dns;40;\r\n",
           "Flows of June,,,\n\nstart,label,data1,data2,\n1592636964.25, tls "
           ",+517,-1440.0,\n1592636965,dns,40,NA,",
           "data2\tdata1\tlabel\tstart\r-1440\t517\ttls\t2020-06-20T07:09:24.25Z\r0\t40\tdns\t2020-"
           "06-20 09:09:25+02:00\r",
           "\"start\",\"label\",\"data1\",\"data2\"\n\"1592636964.25\",\"tls\",\"517\",\"-"
           "1440\"\nstart,label,data1,data2\n1592636965,dns,40,\n",
       }) {
    EXPECT_EQ(read_rows(text), read_rows(kCleanTable)) << text;
  }
}

TEST(FlowTable, GivesTheSameRowsHoweverTheTextIsCutUp) {
  std::string text = "label,data1,data2\r\n";
  for (int row = 0; row < 6000; ++row) text += "\"a,b\"," + std::to_string(row + 1) + ",-7\r\n";
  const auto whole = read_rows(text);
  EXPECT_EQ(whole.size(), 6000);
  for (const std::size_t piece : {1, 7, 4096}) EXPECT_EQ(read_rows(text, piece), whole);
}

TEST(FlowTable, ReadsThePacketsWindowAndCutsItToLength) {
  const auto rows = read_rows(
      "proto,coverage,history,packet1,packet2,packet3,packet4,data1\nudp,one-way,SfDd,0,0,9,-8,9\n",
      100, {.window_kind = WindowKind::kPackets, .window_length = 3});
  const Observation& observation = rows.at(0).observation;
  EXPECT_EQ(observation.count, 3);
  EXPECT_THAT(std::vector(observation.sizes.begin(), observation.sizes.begin() + 4),
              ElementsAre(0, 0, 9, 0));
  EXPECT_EQ(observation.kinds[1], PacketKind::kFin);
  EXPECT_EQ(observation.directions[1], Direction::kToClient);
  EXPECT_EQ(observation.protocol, Protocol::kUdp);
  EXPECT_EQ(observation.coverage, Coverage::kOneWay);
}

TEST(FlowTable, NamesTheLineAndTheCause) {
  const std::string header = "title\r\nstart,label,data1,data2\r\n1,a,5,6\r\n";
  expect_complaint(header + "1,a,5,x", "t.csv, line 4: column data2 has 'x'");
  expect_complaint(header + "1,a,1.000,6", "thousands");
  expect_complaint(header + "1,a,\"1,440\",6", "thousands");
  expect_complaint(header + "1,a,,6", "since a later packet has one");
  expect_complaint(header + "1,a,5", "expected 4 cells");
  expect_complaint(header + "01/02/2024,a,5,6", "ISO 8601");
  expect_complaint(header + "2024-02-30,a,5,6", "ISO 8601");
  expect_complaint(header + "1592636964250,a,5,6", "Unix seconds");
  expect_complaint(header + "1,caf\xE9,5,6", "'caf\\xe9'; expected UTF-8");
  expect_complaint(header + "1,\"a,5,6", "never closed");
  expect_complaint(header + std::string(2 * kMaxRowBytes, 'x'), "a row of over 64 KiB");
  expect_complaint("label,data1\n", "no column data2");
  expect_complaint("data1,data2\n", "no column label");
  expect_complaint("label,data1,data2,Data2\n", "two columns are named data2");
  expect_complaint(std::string("\xFF\xFEl\0a\0", 6), "UTF-16");
}

TEST(FlowTable, PrefersTheDataWindowAndReadsTheLongestLookThatItHolds) {
  const auto rows = read_rows("packet1,data1,data2,data3\n0,1,2,3\n", 100,
                              {.window_length = 1, .later_looks = {2, 4}});
  EXPECT_EQ(rows.at(0).observation.count, 2);
  EXPECT_EQ(rows.at(0).observation.sizes[0], 1);
}

TEST(FlowTable, GivesBackTheDatagramsThatItWrote) {
  Opening opening{};
  opening.begin(FlowSlot{}, Protocol::kUdp);
  for (std::uint32_t at = 0; at < kMaxDatagrams; ++at) {
    opening.record({.payload_size = 65'000 - at},
                   at % 3 == 0 ? Direction::kToServer : Direction::kToClient,
                   Instant{std::chrono::milliseconds{at * at}});
  }
  Flow flow{};
  flow.key.protocol = Protocol::kUdp;
  std::string text = flow_table_header();
  append_flow_table_row(text, {flow, "a", &opening});
  const Trace trace = opening.trace(WindowKind::kData);
  const ReadRow row = read_rows(text, 100, {.window_length = 16, .rhythm = true}).at(0);
  EXPECT_EQ(row.observation, trace.window);
  EXPECT_EQ(row.datagrams.size(), kMaxDatagrams);
  EXPECT_TRUE(std::ranges::equal(row.datagrams, trace.datagrams));
}

TEST(FlowTable, SaysWhatIsWrongWithDatagramsAndGaps) {
  const std::string header = "label,proto,data1,data2,datagrams,gaps,joined\n";
  std::string too_many;
  for (std::size_t at = 0; at <= kMaxDatagrams; ++at) too_many += "5 ";
  EXPECT_EQ(read_rows(header + "a,udp,5,6, 5  -6 ,0 20,1").at(0).datagrams.size(), 2);
  expect_complaint(header + "a,udp,5,6,5 x,0 20,", "line 2: column datagrams has '5 x'");
  expect_complaint(header + "a,udp,5,6,5 70000,0 20,", "up to 96 sizes");
  expect_complaint(header + "a,udp,5,6," + too_many + ",0,", "up to 96 sizes");
  expect_complaint(header + "a,udp,5,6,5 6,0,", "for each of the 2 datagrams");
  expect_complaint(header + "a,udp,5,6,5 6,0 -1,", "0 to 32767 milliseconds");
  expect_complaint(header + "a,tcp,5,6,5 6,0 20,", "the flow is not UDP");
  expect_complaint(header + "a,udp,5,6,5 6,0 20,2", "column joined has '2'");
  expect_complaint("label,data1,data2,datagrams\n", "no column gaps");
}

TEST(CsvCell, KeepsFormulasText) {
  std::string line;
  for (const char* text : {"=1+1", "a\"b", "@x,y", "tls"}) {
    append_csv_cell(line, text);
    line += '|';
  }
  EXPECT_EQ(line, "'=1+1|\"a\"\"b\"|\"'@x,y\"|tls|");
}

TEST(CsvCell, ComesBackThroughTheReader) {
  EXPECT_TRUE(rc::check([] {
    const auto label =
        *rc::gen::container<std::string>(rc::gen::elementOf(std::string("=+-@'\",; a<")));
    std::string text = "label,data1,data2\n";
    append_csv_cell(text, trimmed(label));
    RC_ASSERT(read_rows(text + ",1,2\n").at(0).label == trimmed(label));
  }));
}

}  // namespace
}  // namespace flowsieve::test
