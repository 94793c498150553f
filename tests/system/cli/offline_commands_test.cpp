#include <gmock/gmock.h>

#include "tests/support/captures.h"
#include "tests/support/process.h"

namespace flowsieve::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsSupersetOf;
using testing::SizeIs;
using testing::StartsWith;

Bytes text_bytes(std::string_view text) { return {text.begin(), text.end()}; }

Conversation web_request() {
  return Conversation::tcp()
      .from("128.232.110.120", 34855)
      .to("66.35.250.204", 8123)
      .handshake()
      .client(text_bytes("GET / HTTP/1.1\r\nHost: example.org\r\n\r\n"))
      .server(0)
      .server(text_bytes("HTTP/1.1 204 No Content\r\n\r\n"))
      .close();
}

std::vector<std::string> column_of(const Finished& finished, const std::string& name) {
  EXPECT_EQ(finished.status, 0) << finished.err;
  std::vector<std::string> cells;
  for (const CsvRow& row : csv_rows(finished.out)) cells.push_back(row.at(name));
  return cells;
}

void expect_one_complaint(const Finished& finished, int status, const std::string& about) {
  EXPECT_EQ(finished.status, status);
  EXPECT_THAT(lines_of(finished.err),
              ElementsAre(AllOf(StartsWith("flowsieve: "), HasSubstr(about))));
}

TEST(Classify, WritesARowAFlowFromAGzippedPipe) {
  const Frames frames = Conversation::tcp()
                            .from("2001:db8::5", 50000)
                            .to("2001:db8::1", 22)
                            .server(40)
                            .client(0)
                            .frames();
  const Finished classify =
      run_flowsieve({"classify", "-", "--format", "csv"}, run({"gzip"}, pcap(frames)).out);
  EXPECT_EQ(classify.out,
            "start,proto,src_ip,src_port,dest_ip,dest_port,packets,bytes,class,reason,score,large,"
            "tunnel,look\n"
            "1700000000.000000,TCP,2001:db8::5,50000,2001:db8::1,22,2,188,unknown,mid-stream,0."
            "0000,0,,\n");
  EXPECT_EQ(classify.err, "");
}

TEST(Classify, FollowsOneFlowAcrossRotatedFiles) {
  const TempDir folder;
  const Frames frames = web_request().frames();
  folder.write("cap9", pcap({frames.begin(), frames.begin() + 4}));
  folder.write("cap10", pcapng({frames.begin() + 4, frames.end()}));
  EXPECT_THAT(column_of(run_flowsieve({"classify", folder.path(), "--format", "csv"}), "packets"),
              ElementsAre("9"));
}

TEST(Classify, PrintsJsonThatJqReads) {
  const Finished classify =
      run_flowsieve({"classify", "-", "--format", "json"}, pcap(web_request().frames()));
  EXPECT_EQ(run({"jq", "-c", "[.event_type, .dest_port, .flow.pkts_toserver]"}, classify.out).out,
            "[\"flow\",8123,5]\n");
}

TEST(Classify, EndsWithASummaryOnATerminal) {
  const TempDir folder;
  const std::string capture = folder.write("c", pcap(Conversation::tcp().client(946).frames()));
  const Finished terminal =
      run({"script", "-qec", program("flowsieve") + " classify " + capture, "/dev/null"});
  EXPECT_THAT(terminal.out, testing::ContainsRegex("mid-stream +1 +100.0% +1 +1.0 kB"));
}

TEST(Classify, GivesEveryFlowBeforeDamageAndThenFails) {
  const Finished classify = run_flowsieve({"classify", "-", "--format", "csv"},
                                          pcap(web_request().frames()) + std::string(99, '\xff'));
  EXPECT_THAT(csv_rows(classify.out), SizeIs(1));
  expect_one_complaint(classify, 1, "damaged at offset");
}

TEST(Classify, LeavesTheOutputFileAloneWhenItCannotStart) {
  const TempDir folder;
  const std::string output = folder.write("flows.csv", "earlier");
  expect_one_complaint(run_flowsieve({"classify", "-", "-o", output}, pcap({}, {.link_type = 189})),
                       1, "link type 189");
  EXPECT_EQ(read_file(output), "earlier");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);
}

TEST(Classify, NamesWhatIsWrongInOneLine) {
  const std::string capture = pcap(web_request().frames());
  expect_one_complaint(run_flowsieve({"classify", "absent.pcap"}), 1, "absent.pcap: No such file");
  expect_one_complaint(run_flowsieve({"classify", "-", "--model", "absent.json"}, capture), 1,
                       "absent.json");
  expect_one_complaint(run_flowsieve({"classify", "-", "-o", "/dev/full"}, capture), 1,
                       "No space left");
  expect_one_complaint(run_flowsieve({"classify", "-", "--format", "xml"}), 2, "xml");
  expect_one_complaint(run_flowsieve({"classify"}), 2, "INPUT");
  expect_one_complaint(run_flowsieve({"clasify"}), 2, "clasify");
}

TEST(Extract, FillsBothWindowsAndLabelsByInspectionOnAnyPort) {
  const Finished extract =
      run_flowsieve({"extract", "-", "--label", "dpi"}, pcap(web_request().frames()));
  const CsvRow expected{{"label", "http"}, {"history", "SsADadFfA"}, {"window_scale", "7"},
                        {"packet4", "37"}, {"packet5", "0"},         {"packet6", "-27"},
                        {"packet10", ""},  {"data1", "37"},          {"data2", "-27"},
                        {"data3", ""},     {"data16", ""},           {"datagrams", ""}};
  EXPECT_THAT(csv_rows(extract.out), ElementsAre(IsSupersetOf(expected)));
}

TEST(Extract, TakesNoGuessFromAPortForALabel) {
  const Frames frames =
      Conversation::tcp().to("192.0.2.9", 80).handshake().client(77).server(78).close().frames();
  EXPECT_THAT(column_of(run_flowsieve({"extract", "-", "--label", "dpi"}, pcap(frames)), "label"),
              ElementsAre("unknown"));
}

TEST(Extract, SaysHowManyFlowsLoseTheirLabelToASnapLength) {
  Frames frames = Conversation::udp().client(300).frames();
  frames[0].cut = frames[0].bytes.size() - 68;
  frames[0].bytes.resize(68);
  const Finished extract = run_flowsieve({"extract", "-", "--label", "dpi"}, pcap(frames));
  EXPECT_THAT(column_of(extract, "label"), ElementsAre(""));
  EXPECT_THAT(extract.err, AllOf(HasSubstr("1 of 1 flows"), HasSubstr("snap length")));
}

TEST(Extract, LabelsByFolderAndKeepsAFormulaAsText) {
  const TempDir folder;
  folder.write("=1+1/a.pcap", pcap(Conversation::udp().client(5).frames()));
  folder.write("web/a.pcap", pcap(web_request().frames()));
  EXPECT_THAT(column_of(run_flowsieve({"extract", folder.path(), "--label", "folder"}), "label"),
              ElementsAre("'=1+1", "web"));
}

Finished extract_with_labels(const std::string& labels) {
  const TempDir folder;
  const Frames frames = merge(
      {Conversation::tcp().from("128.232.110.120", 34855).to("66.35.250.204", 80).syn().frames(),
       Conversation::udp().wait(Duration{1}).client(5).frames()});
  return run_flowsieve({"extract", "-", "--label", folder.write("labels.csv", labels)},
                       pcap(frames));
}

TEST(Extract, LabelsByCommunityIdAndCountsWhatIsLeft) {
  const Finished extract = extract_with_labels(
      "\xef\xbb\xbfLabel;Community_ID\r\nweb;1:LQU9qZlK+B5F3KDmev6m5PMibrg=\r\n");
  EXPECT_THAT(column_of(extract, "label"), ElementsAre("web", ""));
  EXPECT_THAT(extract.err, HasSubstr("no label for 1 of 2 flows"));
}

TEST(Extract, RefusesLabelsThatItCannotUse) {
  const std::string id = "1:LQU9qZlK+B5F3KDmev6m5PMibrg=";
  expect_one_complaint(extract_with_labels("community_id,class\n" + id + ",web\n"), 1,
                       "no column `label`");
  expect_one_complaint(extract_with_labels("community_id,label\n10.0.0.1,web\n"), 1,
                       "a Community ID");
  expect_one_complaint(extract_with_labels("community_id,label\n" + id + ",web\n" + id + ",mail\n"),
                       1, "keep one");
  expect_one_complaint(run_flowsieve({"extract", "-", "--label", "dip"}, pcap({})), 1,
                       "dpi, folder or a file");
}

}  // namespace
}  // namespace flowsieve::test
