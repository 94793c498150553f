// Files and names that must do no harm.
#include <filesystem>

#include <gmock/gmock.h>

#include "tests/support/captures.h"
#include "tests/support/process.h"

namespace flowsieve::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;
using testing::StartsWith;

// A folder with captures, a table, a log and labels, in which a user types commands.
class Workspace : public testing::Test {
 protected:
  Workspace() {
    files_.write("a.pcap", pcap(flow_from(1001)));
    files_.write("b.pcap", pcap(flow_from(1002)));
    files_.write("log.json", R"({"time": 1, "v": 2})");
    files_.write("labels.csv", "time,community_id,label\n1,1:LQU9qZlK+B5F3KDmev6m5PMibrg=,a\n");
    files_.write("t.csv", table_with("hot"));
    std::filesystem::copy(source_path("models/pretrained/shipped.json"), files_.path("m.json"));
  }

  static Frames flow_from(std::uint16_t port) {
    return Conversation::udp().from("192.0.2.1", port).client(200).server(200).frames();
  }

  static std::string table_with(const std::string& label) {
    std::string table = "heat,label\n";
    for (int row = 0; row < 200; ++row)
      table += std::to_string(row) + ',' + (row < 100 ? "cold" : label) + '\n';
    return table;
  }

  Finished shell(const std::string& line) const {
    return run(
        {"bash", "-c", R"(PATH="$0:$PATH"; cd "$1" && )" + line, program(""), files_.path()});
  }

  // What a terminal receives, without the carriage returns that it adds.
  std::string on_terminal(const std::string& line) const {
    files_.write("typed.sh", line);
    std::string screen = shell("script -qec 'bash typed.sh' /dev/null").out;
    std::erase(screen, '\r');
    return screen;
  }

  void prepare(const std::string& line) const {
    const Finished finished = shell(line);
    ASSERT_EQ(finished.status, 0) << line << '\n' << finished.err;
  }

  std::string content(const std::string& name) const { return read_file(files_.path(name)); }

  void expect_refusal(const std::string& line, const std::string& file, const std::string& why) {
    SCOPED_TRACE(line);
    const std::string before = content(file);
    const Finished finished = shell(line);
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, AllOf(HasSubstr("will not write to"), HasSubstr(why)));
    EXPECT_TRUE(content(file) == before);
    files_.write(file, before);
  }

  TempDir files_;
};

using Overwriting = Workspace;

TEST_F(Overwriting, AnInputIsRefusedUnderAnyName) {
  prepare("ln -s a.pcap soft; ln a.pcap hard; mkdir tables; cp t.csv tables");
  for (const std::string name : {"hard", "a.pcap", "./a.pcap", "soft"})
    expect_refusal("flowsieve classify a.pcap -o " + name, "a.pcap", "it is the input a.pcap");
  expect_refusal("flowsieve classify a.pcap >> a.pcap", "a.pcap", "standard output");
  expect_refusal("flowsieve train - -o t.csv < t.csv", "t.csv", "it is standard input");
  expect_refusal("flowsieve train tables -o tables/t.csv", "tables/t.csv", "the input");
}

TEST_F(Overwriting, EveryFileThatACommandReadsIsRefused) {
  prepare("cp t.csv u.csv");
  for (const auto& [line, file] : std::vector<std::pair<std::string, std::string>>{
           {"classify a.pcap --model m.json -o", "m.json"},
           {"extract a.pcap -o", "a.pcap"},
           {"extract log.json -o", "log.json"},
           {"extract log.json --label labels.csv -o", "labels.csv"},
           {"train a.pcap --label labels.csv -o", "labels.csv"},
           {"train t.csv --tune-on u.csv -o", "u.csv"},
           {"train t.csv --certify-on u.csv -o", "u.csv"},
           {"evaluate a.pcap --report", "a.pcap"},
           {"evaluate a.pcap --model m.json --report", "m.json"},
           {"evaluate a.pcap --model m.json --report r.html >>", "m.json"},
           {"compare t.csv --report", "t.csv"},
           {"compare t.csv --test u.csv --report", "u.csv"},
           {"compare t.csv >>", "t.csv"},
           {"show m.json >>", "m.json"}}) {
    expect_refusal(std::string("flowsieve ").append(line).append(" ").append(file), file,
                   "it is the input " + file);
  }
}

TEST_F(Overwriting, ACaptureIsRefusedByItsContent) {
  files_.write("new.txt", pcapng(flow_from(1003)));
  prepare("gzip < a.pcap > packed.csv; mkdir audit; cp a.pcap audit/audit-00000001.csv");
  files_.write("z.zst", "\x28\xb5\x2f\xfd\x04\x58");
  expect_refusal("flowsieve classify b.pcap -o z.zst", "z.zst", "binary data");
  expect_refusal("flowsieve classify -o *.pcap", "a.pcap", "it is a capture");
  expect_refusal("flowsieve extract b.pcap -o packed.csv", "packed.csv", "it is a capture");
  expect_refusal("flowsieve train t.csv -o new.txt", "new.txt", "it is a capture");
  expect_refusal("flowsieve classify b.pcap >> a.pcap", "a.pcap", "it is a capture");
  expect_refusal("flowsieve audit --socket none -o a.pcap", "a.pcap", "it is a capture");
  expect_refusal("flowsieve audit --socket none", "audit/audit-00000001.csv", "it is a capture");
}

TEST_F(Overwriting, TheDaemonsLogIsHeldToTheSameRules) {
  files_.write("c.json", R"({"log": "c.json"})");
  expect_refusal("flowsieved --read b.pcap --log a.pcap", "a.pcap", "it is a capture");
  expect_refusal("flowsieved --check --read a.pcap --log a.pcap", "a.pcap", "the input");
  expect_refusal("flowsieved --read b.pcap --log - >> a.pcap", "a.pcap", "it is a capture");
  expect_refusal("flowsieved --read a.pcap --model m.json --log m.json", "m.json", "the input");
  expect_refusal("flowsieved --read a.pcap --config c.json", "c.json", "the input");
}

TEST_F(Overwriting, ResultsPipesAndDevicesAreStillWritten) {
  const std::string rows = shell("flowsieve classify a.pcap").out;
  prepare("mkdir day; cp a.pcap day; echo old > day/out; flowsieve classify day -o day/out");
  EXPECT_EQ(content("day/out"), rows);
  prepare("flowsieve classify - -o /dev/null < a.pcap");
  EXPECT_EQ(shell("flowsieve classify a.pcap -o /dev/stdout | cat").out, rows);
  EXPECT_EQ(shell("mkfifo p; flowsieve classify a.pcap -o p & cat p").out, rows);
}

TEST_F(Overwriting, DevStdoutAppendsWhereTheShellDoes) {
  prepare("echo first > all; flowsieve classify a.pcap -o /dev/stdout >> all");
  EXPECT_EQ(content("all"), "first\n" + shell("flowsieve classify a.pcap").out);
}

using ControlCharacters = Workspace;

TEST_F(ControlCharacters, AreEscapedInErrorsAndWarnings) {
  const std::string name = R"($'é\e[2J\n\x7f\xc2\x9b\x9b\xe2')";
  const std::string shown = R"(é\x1b[2J\x0a\x7f\xc2\x9b\x9b\xe2)";
  prepare("mkdir day; cp a.pcap day; echo text > day/" + name);
  for (const std::string line :
       {"flowsieve classify ", "flowsieve classify day #", "flowsieve ", "flowsieved --config "}) {
    EXPECT_THAT(lines_of(shell(line + name).err), ElementsAre(HasSubstr(shown))) << line;
  }
  EXPECT_THAT(lines_of(shell("flowsieve train t.csv -o day/" + name).err).back(), HasSubstr(shown));
}

TEST_F(ControlCharacters, OfAClassAreEscapedInTablesAndKeptInData) {
  files_.write("t.csv", table_with("HOT"));
  prepare(R"(flowsieve train t.csv --far 20% -o - | sed 's/HOT/h\\u001b\\n\\u009b/' > m.json)");
  const auto is_escaped = AllOf(HasSubstr(R"(h\x1b\x0a\xc2\x9b)"), Not(HasSubstr("h\x1b")));
  for (const std::string line : {"show", "evaluate t.csv --model", "classify t.csv --model"})
    EXPECT_THAT(shell("flowsieve " + line + " m.json").out, is_escaped) << line;
  const std::string as_csv = "flowsieve classify t.csv --model m.json --format csv";
  EXPECT_THAT(shell(as_csv).out, HasSubstr("\"h\x1b\n\xc2\x9b\""));
  EXPECT_THAT(on_terminal(as_csv), is_escaped);
}

TEST_F(ControlCharacters, OfALabelAreEscapedByCompareAndExtract) {
  files_.write("t.csv", table_with("h\x7f\xc2\x9b"));
  EXPECT_THAT(shell("flowsieve compare t.csv --methods naive-bayes").out,
              HasSubstr(R"(h\x7f\xc2\x9b)"));
  prepare(R"(mkdir $'x\e\ny'; cp a.pcap x*)");
  EXPECT_THAT(lines_of(on_terminal("flowsieve extract x* --label folder")),
              ElementsAre(StartsWith("start,"), HasSubstr(R"("x\x1b\x0ay")")));
}

// Its one class takes every flow that begins with 200 bytes.
constexpr auto kOddModel = R"({
  "format": 1, "window": {"kind": "data", "length": 2}, "kernel": "gaussian", "loss": "hinge",
  "seed": 1, "training_flows": 1, "patterns": [],
  "axes": [{"feature": "data1", "scaling": "linear", "period": 0, "factor": 1}],
  "stages": [{"class": "c\u001b\n\u009b", "enabled": true, "training_flows": 1,
              "full_window_share": 1, "bias": 0, "threshold": 0.3,
              "gaussian": {"sigma": 10, "nu_positive": 0, "nu_negative": 0,
                           "coefficients": [1], "coordinates": [200]}}]})";

TEST_F(ControlCharacters, AreEscapedInTheFlowsOfACapture) {
  files_.write("m.json", kOddModel);
  const std::string screen = on_terminal("flowsieve classify a.pcap --model m.json | cat");
  EXPECT_THAT(lines_of(screen), testing::Contains(HasSubstr(R"(c\x1b\x0a\xc2\x9b)")).Times(2));
}

TEST_F(ControlCharacters, AreEscapedInWhatCtlShows) {
  Process daemon({program("flowsieved"), "--tap", "net_pcap0,rx_pcap=" + files_.path("a.pcap"),
                  "--model", files_.write("m\x1b.json", kOddModel), "--probe", "p\xc2\x9b",
                  "--socket", files_.path("s"), "--metrics", "off"});
  ASSERT_TRUE(eventually([&] { return !shell("flowsieve ctl --socket s flows").out.empty(); }))
      << daemon.err();
  const std::string ctl = "flowsieve ctl --socket s --format ";
  for (const std::string view : {"table status", "table top --count 1", "table flows"}) {
    EXPECT_THAT(shell(ctl + view).out,
                AllOf(HasSubstr(R"(c\x1b\x0a\xc2\x9b)"), Not(HasSubstr("\x1b"))));
  }
  EXPECT_THAT(on_terminal(ctl + "json status"), HasSubstr(R"(p\xc2\x9b)"));
  EXPECT_THAT(shell(ctl + "json status").out, HasSubstr("p\xc2\x9b"));
}

using Folders = Workspace;

TEST_F(Folders, LoopsAndDeadLinksArePassedOver) {
  prepare(
      "mkdir -p day/sub; mv a.pcap day/sub; cd day; ln -s self self; ln -s gone dead;"
      "ln -s . here; ln -s .. up; ln -s .. sub/back; mkfifo pipe");
  const Finished classify = shell("flowsieve classify day --format csv");
  EXPECT_EQ(classify.status, 0);
  EXPECT_THAT(csv_rows(classify.out),
              ElementsAre(testing::Contains(testing::Pair("packets", "2"))));
  EXPECT_THAT(lines_of(classify.err), AllOf(SizeIs(5), Each(HasSubstr("passed over"))));
}

TEST_F(Folders, AFolderIsReadOnceAndALinkedFileHasTheLabelOfItsLink) {
  prepare(
      "mkdir -p day/web day/voice other; mv a.pcap day/web; mv b.pcap other; cd day;"
      "ln -s web latest; ln -s ../web/a.pcap voice; ln -s ../other linked");
  std::vector<std::string> flows;
  for (const CsvRow& row : csv_rows(shell("flowsieve extract day --label folder").out))
    flows.push_back(row.at("label") + ' ' + row.at("src_port"));
  EXPECT_THAT(flows, testing::IsSupersetOf({"voice 1001", "linked 1002"}));
  EXPECT_THAT(flows, Not(testing::Contains(StartsWith("latest"))));
}

TEST_F(Folders, WhatCannotBeReadFailsAfterTheRest) {
  prepare("mkdir -p day/shut; mv a.pcap b.pcap day; chmod 0 day/shut day/a.pcap");
  const std::string launcher =
      geteuid() == 0 ? "setpriv --bounding-set=-dac_override,-dac_read_search " : "";
  const Finished classify = shell(launcher + "flowsieve classify day --format csv");
  EXPECT_EQ(classify.status, 1);
  EXPECT_THAT(csv_rows(classify.out), SizeIs(1));
  EXPECT_THAT(classify.err,
              testing::ContainsRegex("a.pcap.*Permission denied.*shut.*Permission denied"));
  prepare("chmod 700 day/shut");
  expect_refusal(launcher + "flowsieve classify day/b.pcap -o day/a.pcap", "day/a.pcap",
                 "may be a capture");
}

using DoubtfulCells = Workspace;

TEST_F(DoubtfulCells, AMarkThatMayBeThousandsDrawsAWarning) {
  files_.write("t.csv", table_with("hot") + "23.089,cold\n0.5,cold\n");
  EXPECT_THAT(shell("flowsieve train t.csv -o model").err, Not(HasSubstr("thousands")));
  const Finished train = shell("tr , ';' < t.csv | sed 's/^0.5/0,5/' | flowsieve train - -o model");
  EXPECT_EQ(train.status, 0);
  EXPECT_THAT(train.err, AllOf(HasSubstr("line 202: column heat"), HasSubstr("may be thousands")));
}

TEST_F(DoubtfulCells, LabelsThatAreNearlyAlikeDrawAWarning) {
  files_.write("t.csv", table_with("hot") + "150,Hot\n5,cold.\n");
  EXPECT_THAT(shell("flowsieve train t.csv --classes hot -o model").err,
              AllOf(HasSubstr("'hot' and 'Hot'"), HasSubstr("'cold' and 'cold.'")));
}

class LittleMemory : public Workspace {
 protected:
  void SetUp() override {
    if (extract("--help").status != 0) GTEST_SKIP() << "sanitizers need more address space";
  }

  Finished extract(const std::string& arguments) const {
    return shell("ulimit -d 100000; flowsieve extract " + arguments);
  }

  void write_sparse_log(int records) const {
    std::string log;
    for (int row = 0; row < records; ++row)
      log += "{\"k" + std::to_string(row % 5000) + "\":" + std::to_string(row) + "}\n";
    files_.write("log.json", log);
  }
};

TEST_F(LittleMemory, IsEnoughForASparseLog) {
  write_sparse_log(10'000);
  EXPECT_EQ(extract("log.json | tail -1").out, std::string(5001, ',') + "9999\n");
}

TEST_F(LittleMemory, IsEnoughToRefuseALogThatIsTooSparse) {
  write_sparse_log(200'000);
  const Finished finished = extract("log.json");
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("200000 records with 5000 different keys"));
}

TEST_F(LittleMemory, RunsOutWithAPlainMessage) {
  const Finished finished = extract(R"(<(yes '{"v": 1}' | head -n 5000000))");
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, StartsWith("flowsieve: out of memory"));
}

}  // namespace
}  // namespace flowsieve::test
