#include <gmock/gmock.h>

#include "tests/support/captures.h"
#include "tests/system/cli/tables.h"

namespace flowsieve::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class DiskAlarm : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(train(disk_table(1200, 90, 1)).status, 0); }

  Finished train(const std::string& table) const {
    return run_flowsieve({"train", "-", "--classes", "failed", "--far", "failed=1%", "-o", model},
                         table);
  }

  Finished classify(const std::string& table) const {
    return run_flowsieve({"classify", "-", "--model", model, "--format", "csv"}, table);
  }

  std::vector<std::string> classes_of(const std::string& table) const {
    const Finished finished = classify(table);
    EXPECT_EQ(finished.status, 0) << finished.err;
    std::vector<std::string> classes;
    for (const CsvRow& row : csv_rows(finished.out)) classes.push_back(row.at("class"));
    return classes;
  }

  TempDir folder;
  std::string model = folder.path("alarm.json");
};

TEST_F(DiskAlarm, LearnsFromNumbersTextAndEmptyCells) {
  const auto scores = json_of(run_flowsieve({"evaluate", "-", "--model", model, "--format", "json"},
                                            disk_table(1000, 90, 2)));
  EXPECT_EQ(scores["classes"][0]["recall"], 1);
  EXPECT_EQ(scores["limits"][0]["standing"], "kept");
  EXPECT_THAT(run_flowsieve({"show", model}).out,
              AllOf(HasSubstr("at most 1% of the rows that are not failed get called failed"),
                    HasSubstr("maker = acme"), HasSubstr("errors is empty")));
}

TEST_F(DiskAlarm, GivesTheSameBytesTwice) {
  const std::string first = read_file(model);
  ASSERT_EQ(train(disk_table(1200, 90, 1)).status, 0);
  EXPECT_EQ(read_file(model), first);
}

TEST_F(DiskAlarm, ClassifiesRowsAsASpreadsheetSavesThem) {
  EXPECT_THAT(classes_of("Weekly report\r\n"
                         "noise;ERRORS;Maker;temperature\r\n"
                         "5;1;bolt;30,5\r\n"
                         "5;1;bolt;70,125\r\n"
                         "5;1; ACME ;30\r\n"
                         "5;N/A;core;30\r\n"),
              ElementsAre("unknown", "failed", "failed", "failed"));
}

TEST_F(DiskAlarm, TakesWhatTrainingNeverSawForNothingUnusual) {
  EXPECT_THAT(classes_of("temperature,maker,errors,noise\n,bolt,1,5\n30,newcomer,1,5\n"),
              ElementsAre("unknown", "unknown"));
}

TEST_F(DiskAlarm, NamesWhatIsWrongWithATable) {
  const auto complaint = [](const Finished& finished) {
    EXPECT_EQ(finished.status, 1);
    return finished.err;
  };
  const std::string header = "temperature,maker,errors,noise\n";
  EXPECT_THAT(complaint(classify("maker,errors,noise\nbolt,1,5\n")),
              HasSubstr("no column 'temperature'"));
  EXPECT_THAT(complaint(classify(header + "30,bolt,1,5\nhot,bolt,1,5\n")),
              HasSubstr("line 3: column temperature has 'hot'; expected a number"));
  EXPECT_THAT(complaint(classify(header + "\"1,030\",bolt,1,5\n")), HasSubstr("thousands mark"));
  EXPECT_THAT(complaint(train(disk_table(1200, 90, 1) + "sn,3O,bolt,1,5,good\n")),
              HasSubstr("line 1292: column temperature has '3O'"));
}

TEST_F(DiskAlarm, IsRefusedForTrafficByName) {
  const std::string capture = folder.write("a.pcap", pcap(Conversation::udp().client(9).frames()));
  for (const Finished& refusal :
       {run_flowsieve({"classify", capture, "--model", model}),
        run({program("flowsieved"), "--read", capture, "--model", model, "--check"})}) {
    EXPECT_EQ(refusal.status, 1);
    EXPECT_THAT(refusal.err, AllOf(HasSubstr(model), HasSubstr("cannot classify traffic")));
  }
}

TEST(OtherTables, ColumnsThatOnlyMatterTogetherAreFound) {
  const auto chequered = [](unsigned seed) {
    std::mt19937 random(seed);
    std::string table = "x,y,label\n";
    for (int row = 0; row < 800; ++row) {
      const auto x = random() % 100;
      const auto y = random() % 100;
      table +=
          std::to_string(x) + ',' + std::to_string(y) + ((x < 50) == (y < 50) ? ",a\n" : ",b\n");
    }
    return table;
  };
  const TempDir folder;
  ASSERT_EQ(run_flowsieve({"train", "-", "-o", folder.path("m")}, chequered(1)).status, 0);
  const auto scores = json_of(run_flowsieve(
      {"evaluate", "-", "--model", folder.path("m"), "--format", "json"}, chequered(2)));
  EXPECT_GT(scores["accuracy"], 0.95);
}

TEST(OtherTables, FindNineInTenOfBaidusFailedDisksWithinTheLimit) {
  SKIP_WITHOUT_DATA();
  const TempDir folder;
  ASSERT_EQ(run_flowsieve({"train", data_path("tables/disks-train.csv"), "--classes", "failed",
                           "--far", "failed=1%", "-o", folder.path("m")})
                .status,
            0);
  const auto scores = json_of(run_flowsieve({"evaluate", data_path("tables/disks-test.csv"),
                                             "--model", folder.path("m"), "--format", "json"}));
  EXPECT_GE(scores["classes"][0]["recall"], 0.9);
  EXPECT_LE(scores["classes"][0]["far"], 0.01);
}

}  // namespace
}  // namespace flowsieve::test
