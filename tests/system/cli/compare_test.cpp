#include <map>

#include <gmock/gmock.h>

#include "tests/support/captures.h"
#include "tests/system/cli/tables.h"

namespace flowsieve::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

std::map<std::string, nlohmann::json> compared(Command arguments, const std::string& input = "") {
  arguments.insert(arguments.begin(), {"compare", "--format", "json"});
  const nlohmann::json document = json_of(run_flowsieve(arguments, input));
  std::map<std::string, nlohmann::json> methods;
  for (const auto& method : document["methods"]) methods[method["name"]] = method;
  return methods;
}

// Three blobs, far apart, one after another.
std::string blob_table(int rows_each) {
  std::mt19937 random(1);
  std::string table = "x,y,label\n";
  for (const auto& [x, y, label] : {std::tuple{10, 10, "a"}, {100, 10, "b"}, {10, 100, "<i>"}}) {
    for (int row = 0; row < rows_each; ++row) {
      table += std::to_string(x + x * std::generate_canonical<double, 32>(random)) + ',';
      table += std::to_string(y + random() % y) + ',' + label + '\n';
    }
  }
  return table;
}

TEST(Compare, EveryMethodTellsPlainClassesApart) {
  const auto methods = compared({"-"}, blob_table(900));
  EXPECT_EQ(methods.size(), 14);  // no ports and no payload
  for (const auto& [name, method] : methods) {
    EXPECT_GT(method["accuracy"], 0.98) << name;
    EXPECT_GT(method["training_seconds"], 0) << name;
    EXPECT_EQ(method["sampled"], false) << name;
  }
}

// The tree calls x = 1 a and x = 2 b. Of three a, one is called b; of two b, none is called a.
TEST(Compare, ScoresEachClassOnTheTestInput) {
  const TempDir folder;
  const auto tree = compared({"-", "--methods", "decision-tree", "--test",
                              folder.write("t.csv", "label,x\na,1\na,1\na,2\nb,2\nb,2\n")},
                             "x,label\n1,a\n1,a\n2,b\n2,b\n")
                        .at("decision-tree");
  EXPECT_DOUBLE_EQ(tree["accuracy"], 0.8);
  EXPECT_DOUBLE_EQ(tree["macro_f1"], 0.8);
  const auto& b = tree["classes"][1];
  EXPECT_DOUBLE_EQ(b["precision"], 2.0 / 3);
  EXPECT_DOUBLE_EQ(b["recall"], 1);
  EXPECT_DOUBLE_EQ(b["far"], 1.0 / 3);
  EXPECT_DOUBLE_EQ(b["fdr"], 1.0 / 3);
}

TEST(Compare, TestsOnTheLatestRowsWhereverTheyStand) {
  std::string table = "time,x,label\n";
  for (int time = 100; time > 0; --time) {
    const bool swapped = time > 60;
    table += std::to_string(time) + (time % 2 == 0 ? ",1," : ",2,") +
             ((time % 2 == 0) == swapped ? "a\n" : "b\n");
  }
  EXPECT_EQ(compared({"-", "--methods", "decision-tree"}, table).at("decision-tree")["accuracy"],
            0);
}

TEST(Compare, SaysWhatItSampledAndWhatItLeftOut) {
  const TempDir folder;
  const Finished finished =
      run_flowsieve({"compare", "-", "--sample", "500", "--methods", "svm,chain-with-limits",
                     "--report", folder.path("r.html")},
                    blob_table(600));
  EXPECT_EQ(finished.status, 0);
  EXPECT_THAT(finished.out, HasSubstr("a sample of 500"));
  EXPECT_THAT(finished.err, HasSubstr("chain-with-limits is left out: too few rows"));
  EXPECT_THAT(read_file(folder.path("r.html")),
              AllOf(HasSubstr("a sample of 500"), HasSubstr("&#60;i&#62;"), Not(HasSubstr("<i>"))));
}

TEST(Compare, LimitsAndClassesAreThoseOfTrain) {
  const auto methods = compared({"-", "--classes", "failed", "--far", "failed=2%", "--methods",
                                 "random-forest,chain-with-limits"},
                                disk_table(1200, 150, 1));
  EXPECT_EQ(methods.at("chain-with-limits")["limits"][0]["limit"], 0.02);
  EXPECT_EQ(methods.at("random-forest")["classes"].size(), 1);
  EXPECT_EQ(methods.at("random-forest")["accuracy"], 1);
  for (const std::string option : {"--classes", "--methods"}) {
    const Finished refusal = run_flowsieve({"compare", "-", option, "ports"}, blob_table(9));
    EXPECT_EQ(refusal.status, 2);
    EXPECT_THAT(refusal.err, HasSubstr("'ports'"));
  }
}

// Both apps use one port, and only one speaks HTTP.
TEST(Compare, CapturesAddPortsAndPayloadInspection) {
  const TempDir folder;
  for (const std::string app : {"web", "shell"}) {
    const std::string greeting =
        app == "web" ? "GET / HTTP/1.1\r\nHost: example.org\r\n\r\n" : "SSH-2.0-OpenSSH_9.2\r\n";
    Frames frames;
    for (std::uint16_t port = 40000; port < 40010; ++port) {
      const Frames flow = Conversation::tcp()
                              .from(app == "web" ? "10.0.0.1" : "10.0.0.2", port)
                              .to("10.0.0.9", 8123)
                              .handshake()
                              .client(Bytes(greeting.begin(), greeting.end()))
                              .close()
                              .frames();
      frames.insert(frames.end(), flow.begin(), flow.end());
    }
    folder.write(app + "/flows.pcap", pcap(frames));
  }
  const auto methods =
      compared({folder.path(), "--label", "folder", "--methods", "ports,payload-inspection,chain"});
  EXPECT_EQ(methods.at("ports")["accuracy"], 0.5);
  EXPECT_EQ(methods.at("payload-inspection")["accuracy"], 1);
  EXPECT_EQ(methods.at("chain")["accuracy"], 1);
}

TEST(Compare, OpenCvIsNoPartOfAnyProgramsStartUp) {
  for (const std::string name : {"flowsieve", "flowsieved"}) {
    EXPECT_THAT(run({"ldd", program(name)}).out,
                AllOf(HasSubstr("libc"), Not(HasSubstr("opencv"))));
  }
}

}  // namespace
}  // namespace flowsieve::test
