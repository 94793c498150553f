#include <gmock/gmock.h>

#include "tests/support/process.h"

namespace flowsieve::test {
namespace {

using testing::HasSubstr;

Finished extract_log(const std::string& log, Command options = {}) {
  options.insert(options.begin(), {"extract", "-"});
  return run_flowsieve(options, log);
}

constexpr auto kMinutes = R"({"time": 60, "v": 1} {"time": 121, "v": 2}
                             {"time": 179, "v": 3} {"time": 240, "v": 4})";

TEST(JsonLogs, LeavesBecomeColumnsAndListsTheirLengths) {
  EXPECT_EQ(extract_log(R"({"host": "r1", "a": {"b": {"c": 1.5}, "up": true}, "routes": []}
                           {"a": {"up": null}, "routes": [{"x": [1, 2]}, 7, []], "=late": "-3"})")
                .out,
            "time,label,a/b/c,a/up,routes,'=late\n"
            ",,1.5,1,0,\n"
            ",,,,3,-3\n");
}

TEST(JsonLogs, LinesListsAndFoldersGiveTheSameTable) {
  const std::string table = "time,label,v\n10,a,1\n20,b,2\n";
  const std::string first = R"({"time": 10, "label": "a", "v": 1})";
  const std::string second = "{\r\n \"v\": 2,\r\n \"label\": \"b\",\r\n \"time\": 20\r\n}";
  EXPECT_EQ(extract_log(first + "\n\n" + second + '\n').out, table);
  EXPECT_EQ(extract_log("\xEF\xBB\xBF[" + second + ',' + first + ']').out, table);
  const TempDir folder;
  folder.write("1.json", second);
  folder.write("2.json", first);
  folder.write("labels.csv", "time,label\n");
  EXPECT_EQ(run_flowsieve({"extract", folder.path()}).out, table);
}

TEST(JsonLogs, ChangesLookBackInOrderOfTime) {
  EXPECT_EQ(extract_log(R"({"at": {"t": 3}, "v": 64.9} {"at": {"t": 1}, "v": 64.6}
                           {"at": {"t": 2}} {"at": {"t": 4}, "v": 60})",
                        {"--time", "at/t", "--lag", "2,1"})
                .out,
            "time,label,v,v:change1,v:change2\n"
            "1,,64.6,,\n"
            "2,,,,\n"
            "3,,64.9,,0.3\n"
            "4,,60,-4.9,\n");
}

TEST(JsonLogs, ALabelGoesToTheRecordAtItsTimeAndToNoNeighbour) {
  const TempDir folder;
  const Finished joined = extract_log(
      kMinutes,
      {"--label", folder.write("l.csv", "label,time\nc,180\nb,1970-01-01T01:02:00+01:00\na,60\n")});
  EXPECT_EQ(joined.out, "time,label,v\n60,a,1\n121,b,2\n179,c,3\n240,,4\n");
  EXPECT_THAT(joined.err, HasSubstr("no label for 1 of 4 records"));
}

TEST(JsonLogs, ALabelWithAnEndCoversItsStretch) {
  const TempDir folder;
  EXPECT_EQ(
      extract_log(kMinutes, {"--label", folder.write("l.csv", "start,end,label\n100,240,down\n")})
          .out,
      "time,label,v\n60,,1\n121,down,2\n179,down,3\n240,,4\n");
}

TEST(JsonLogs, FaultsAreNamedWithTheirLine) {
  const TempDir folder;
  const auto complaint = [](const std::string& log, const Command& options = {}) {
    const Finished finished = extract_log(log, options);
    EXPECT_EQ(finished.status, 1);
    return finished.err;
  };
  const auto labelled = [&](const std::string& log, const std::string& labels) {
    return complaint(log, {"--label", folder.write("l.csv", labels)});
  };
  EXPECT_THAT(complaint("{\"v\": 1}\n{\"v\": 2}\n{\"v\": "), HasSubstr("line 3: not JSON"));
  EXPECT_THAT(complaint("[{\"v\": 1},\n5]"), HasSubstr("line 2: expected a record"));
  EXPECT_THAT(complaint(R"({"time": "noon"})"), HasSubstr("time is 'noon'"));
  EXPECT_THAT(complaint(R"({"a": {"b": 1}, "A/b": 2})"), HasSubstr("two values have the path"));
  EXPECT_THAT(complaint("{\"v\": " + std::string(100'000, '[')), HasSubstr("more than 64 deep"));
  EXPECT_THAT(labelled(R"({"v": 1})", "time,label\n1,a\n"), HasSubstr("--time"));
  EXPECT_THAT(labelled(kMinutes, "time,label\n9000,a\n"), HasSubstr("no label for any record"));
  EXPECT_THAT(labelled(kMinutes, "time,label\n60,a\n60,b\n"), HasSubstr("line 3: an earlier line"));
  EXPECT_THAT(labelled(kMinutes, "time,end,label\n90,200,a\n60,100,b\n"), HasSubstr("line 3"));
}

}  // namespace
}  // namespace flowsieve::test
