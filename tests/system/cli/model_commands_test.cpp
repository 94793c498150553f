#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/captures.h"
#include "tests/support/process.h"

namespace flowsieve::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

// Twenty hours of two apps, a flow a minute. One in `strays` of the second looks like the first.
std::string app_table(int strays = 0) {
  std::string table = "start,label,bytes,data1,data2,data3,data4,data5,data6\n";
  for (int flow = 0; flow < 1200; ++flow) {
    const bool voice = flow % 2 == 0;
    const bool small = voice || (strays > 0 && flow / 2 % strays == 0);
    table += std::to_string(1'700'000'000 + 60 * flow) + (voice ? ",voice,900," : ",=1+1,900000,") +
             std::to_string((small ? 160 : 517) + flow % 5) + ",-160,,,,\n";
  }
  return table;
}

class ModelCommands : public testing::Test {
 protected:
  Finished train(Command options) const {
    options.insert(options.begin(), {"train", table, "-o", model});
    return run_flowsieve(options);
  }

  TempDir folder;
  std::string table = folder.write("apps.csv", app_table());
  std::string model = folder.path("model.json");
};

TEST_F(ModelCommands, ShowPutsTheCertificateInWords) {
  ASSERT_EQ(train({"--far", "voice=2%", "--large-flows", "100kB"}).status, 0);
  EXPECT_THAT(
      run_flowsieve({"show", model}).out,
      AllOf(HasSubstr("2ν-SVM with a Gaussian kernel (hinge loss)"),
            HasSubstr("With 95% confidence"),
            HasSubstr("at most 2% of the flows that are not voice get called voice"),
            HasSubstr("(over 100,000 bytes)"), HasSubstr("empirical"), HasSubstr("voice 50%")));
  ASSERT_EQ(train({"--far", "2%", "--kernel", "match", "--rule", "published"}).status, 0);
  EXPECT_THAT(run_flowsieve({"show", model}).out,
              AllOf(HasSubstr("2ν-SVM with the match kernel"), HasSubstr("ν+"),
                    HasSubstr("Not certified")));
}

TEST_F(ModelCommands, ClassifyAnswersEachRowInOrderFromTheModelsColumnsAlone) {
  ASSERT_EQ(train({}).status, 0);
  const Finished classify =
      run_flowsieve({"classify", "-", "--model", model, "--format", "csv"},
                    "data1,data2,data3,data4,data5,data6,coverage\n518,-160,,,,,\n162,-160,,,,,\n,,"
                    ",,,,whole\n162,-160,,,,,mid-stream\n");
  EXPECT_THAT(
      lines_of(classify.out),
      ElementsAre(StartsWith("class,reason"), StartsWith("'=1+1,match"), StartsWith("voice,match"),
                  StartsWith("unknown,no-payload"), StartsWith("unknown,mid-stream")));
}

TEST_F(ModelCommands, EvaluateStopsWhenNoLabelIsAClassUnlessAllAreNegatives) {
  ASSERT_EQ(train({"--far", "voice=2%"}).status, 0);
  const auto evaluate_as = [&](const std::string& label) {
    return run_flowsieve({"evaluate", "-", "--model", model},
                         "label,data1,data2,data3,data4,data5,data6\nunknown,9,-9,,,,\n" + label +
                             ",900,-900,,,,\n");
  };
  const Finished other_case = evaluate_as("Voice");
  EXPECT_EQ(other_case.status, 1);
  EXPECT_EQ(other_case.out, "");
  EXPECT_THAT(other_case.err, AllOf(HasSubstr("Voice"), HasSubstr("=1+1"), HasSubstr("in case")));
  EXPECT_EQ(evaluate_as("game").status, 1);
  const Finished negatives = evaluate_as("unknown");
  EXPECT_EQ(negatives.status, 0);
  EXPECT_THAT(negatives.err, HasSubstr("false alarms alone"));
}

TEST_F(ModelCommands, EvaluateScoresByBytesWhereTheInputHasThem) {
  ASSERT_EQ(train({"--classes", "voice"}).status, 0);
  const auto scores = [&](const std::string& column) {
    const Finished evaluate =
        run_flowsieve({"evaluate", "-", "--model", model, "--format", "json"},
                      "label," + column +
                          ",data1,data2,data3,data4,data5,data6\nvoice,100,162,-160,,,,\n"
                          "voice,900,519,-160,,,,\ngame,300,162,-160,,,,\n");
    return run({"jq", "-c", ".classes[0] | [.recall, .byte_recall, .byte_precision]"}, evaluate.out)
        .out;
  };
  EXPECT_EQ(scores("bytes"), "[0.5,0.1,0.25]\n");
  EXPECT_EQ(scores("other"), "[0.5,null,null]\n");
}

TEST_F(ModelCommands, EvaluateFailsWhenALimitIsBroken) {
  ASSERT_EQ(train({"--far", "voice=2%"}).status, 0);
  const Finished kept = run_flowsieve({"evaluate", table, "--model", model, "--by", "day"});
  EXPECT_EQ(kept.status, 0);
  EXPECT_THAT(kept.out, AllOf(HasSubstr("Limits kept: 1 of 1."), HasSubstr("2023-11-15")));

  const Finished broken = run_flowsieve(
      {"evaluate", "-", "--model", model, "--format", "json", "--report", folder.path("r.html")},
      app_table(10));
  EXPECT_EQ(broken.status, 3);
  EXPECT_THAT(broken.err, HasSubstr("FAR(voice) is 10%, over its limit of 2%"));
  EXPECT_EQ(run({"jq", "-c", "[.limits[0].standing, .confusion[\"=1+1\"].voice]"}, broken.out).out,
            "[\"broken\",60]\n");
  EXPECT_THAT(read_file(folder.path("r.html")), HasSubstr("Limited rates by hour"));
}

TEST_F(ModelCommands, TooFewFlowsLeaveTheOldModel) {
  folder.write("model.json", "old");
  const Finished refused = train({"--far", "voice=0.4%"});
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.err, HasSubstr("1,270 more flows of classes other than voice"));
  EXPECT_EQ(read_file(model), "old");
}

// Flows that fill their window, from the host that `host_of` names. Each host has `kinds`
// exchanges.
std::string host_table(int flows, int kinds, const std::function<int(int)>& host_of) {
  std::string table = "start,label,Src IP,data1,data2,data3,data4,data5,data6\n";
  for (int flow = 0; flow < flows; ++flow) {
    const int host = host_of(flow);
    table += fmt::format("{},{},10.0.0.{},{},-{},{},-9,9,-9\n", 1'700'000'000 + 60 * flow,
                         flow % 2 == 0 ? "voice" : "web", host, flow % 2 == 0 ? 160 : 517,
                         100 + host, 1 + flow / 2 % kinds);
  }
  return table;
}

TEST_F(ModelCommands, TrainAndShowLeadWithEachClassItsLimitAndItsRecall) {
  // Of the latest 266 voice flows, 27 look like the other app, and they have most of the bytes.
  std::string text = app_table();
  for (int flow = 0; flow < 1200; flow += 18)
    text += fmt::format("{},voice,72900,519,-160,,,,\n", 1'700'000'001 + 60 * flow);
  folder.write("apps.csv", text);
  const Finished trained = train({"--classes", "voice", "--far", "2%"});
  for (const std::string& out : {trained.err, run_flowsieve({"show", model}).out}) {
    EXPECT_THAT(
        out,
        StartsWith("Classes: 1 on, 0 disabled. Their limits are certified with 95% confidence."));
    EXPECT_THAT(
        lines_of(out).at(3),
        testing::MatchesRegex("voice +on +at most 2% of other flows get this name +89.8% +9.9%"));
  }
}

TEST_F(ModelCommands, ACertificateSaysWhoseTrafficItSpeaksOf) {
  const auto scope = [&](const std::function<int(int)>& host_of) {
    folder.write("apps.csv", host_table(3000, 1000, host_of));
    const Finished trained = train({"--classes", "voice", "--far", "2%", "--kernel", "match"});
    EXPECT_EQ(trained.status, 0) << trained.err;
    return run({"tr", "\n", " "}, run_flowsieve({"show", model}).out).out;
  };
  EXPECT_THAT(scope([](int flow) { return flow == 7 ? 2 : 1; }), HasSubstr("only of that client"));
  EXPECT_THAT(scope([](int flow) { return flow < 13 ? flow : 99; }),
              HasSubstr("only of that client"));
  EXPECT_THAT(scope([](int flow) { return flow % 2; }), HasSubstr("only of the input's 2 clients"));
  EXPECT_THAT(scope([](int flow) { return flow % 7; }), HasSubstr("only of the input's 7 clients"));
  EXPECT_THAT(scope([](int flow) { return flow % 61; }),
              HasSubstr("also hold on those that had no part in fitting"));
  EXPECT_THAT(run({"tr", "\n", " "}, run_flowsieve({"show"}).out).out,
              HasSubstr("speak of a lab's traffic"));
}

TEST_F(ModelCommands, ThinEvidenceSaysWhatWouldHelp) {
  const auto advice = [&](const std::string& text, Command more = {}) {
    folder.write("apps.csv", text);
    more.insert(more.end(), {"--classes", "voice", "--far", "2%", "--kernel", "match"});
    const Finished trained = train(more);
    return fmt::format("{}: {}", trained.status, trained.err);
  };
  const auto declines = [](const char* words) {
    return AllOf(StartsWith("3: "), HasSubstr(words));
  };
  EXPECT_THAT(advice(host_table(3000, 1, [](int flow) { return flow % 61; })),
              declines("needs more hosts"));
  EXPECT_THAT(advice(host_table(3000, 1000, [](int flow) { return flow % 29 == 0 ? 2 : 1; })),
              declines("more flows from other hosts than the busiest"));
  const std::string few = host_table(400, 1000, [](int /*flow*/) { return 1; });
  EXPECT_THAT(advice(few, {table, table, table}),
              declines("(the input has 200, and 600 copies of them"));
  EXPECT_THAT(advice(app_table(), {"--tune-on", table}), declines("needs at least"));
  EXPECT_THAT(advice(app_table() + "1700000001,voice,9,160,-9,9,-9,9,-9\n"),
              declines("that fill their window (the input has 0)"));
  const std::string mostly_short = app_table() + "1700000001,=1+1,9,517,-9,9,-9,9,-9\n";
  EXPECT_THAT(advice(mostly_short), declines("that fill their window (the input has 1)"));
  EXPECT_THAT(advice(mostly_short, {"--no-full-windows"}),
              AllOf(StartsWith("0: "), HasSubstr("not tested on flows that fill their window")));
}

TEST_F(ModelCommands, AClassWithNoSafeThresholdIsAWarning) {
  folder.write("apps.csv", app_table(2));
  const Finished trained = train({"--fdr", "voice=5%"});
  EXPECT_EQ(trained.status, 0);
  EXPECT_THAT(trained.err,
              AllOf(HasSubstr("warning: voice is disabled"), HasSubstr("mostly from flows of =1+1"),
                    HasSubstr("1 on, 1 disabled")));
}

TEST_F(ModelCommands, WrongUsageAndWrongFilesGetOneMessage) {
  const auto expect = [](const Finished& finished, int status, const std::string& about) {
    EXPECT_EQ(finished.status, status) << about;
    EXPECT_THAT(lines_of(finished.err), ElementsAre(HasSubstr(about)));
  };
  expect(train({"--far", "0.4"}), 2, "such as 0.4%");
  expect(train({"--classes", "vioce"}), 2, "the labels are =1+1, voice");
  expect(train({"--classes", "voice", "--fdr", "=1+1=5%"}), 2, "not among --classes");
  expect(train({"--far", "voice:voice=5%"}), 2, "is not an error");
  expect(train({"--kernel", "linear"}), 2, "gaussian,match");
  expect(train({"--large-flows", "1GB", "--rule", "published"}), 2, "none of the flows");
  expect(train({"--window", "packets"}), 1, "no column packet1");
  expect(run_flowsieve({"show", table}), 1, "apps.csv: not a usable model");
  expect(run_flowsieve({"classify", table}), 1, "apps.csv, line 1");
  EXPECT_FALSE(std::filesystem::exists(model));
}

TEST_F(ModelCommands, TrainTheSameModelOnACaptureAndOnItsTable) {
  const std::string capture = source_path("demo/sample.pcap.gz");
  ASSERT_EQ(run_flowsieve({"extract", capture, "--label", "dpi", "-o", table}).status, 0);
  for (const char* window : {"packets", "data"}) {
    const auto model_from = [&](const std::string& input) {
      return run_flowsieve({"train", input, "--window", window, "--packets", "5,16", "--features",
                            "all", "--kernel", "match", "-o", "-"})
          .out;
    };
    const std::string direct = model_from(capture);
    EXPECT_THAT(direct, HasSubstr("stages"));
    EXPECT_EQ(direct, model_from(table)) << window;
  }
}

// Of `width` packets. Two apps differ only in their eighth, and a third in its first.
std::string wide_table(int width) {
  std::string table = "label";
  for (int at = 1; at <= width; ++at) table += fmt::format(",data{}", at);
  for (int flow = 0; flow < 120; ++flow) {
    table += std::array{"\nearly", "\nlate", "\nunknown", "\nunknown"}[flow % 4];
    for (int at = 1; at <= width; ++at)
      table += (at == 1 && flow % 4 == 0) || (at == 8 && flow % 4 == 1) ? ",900" : ",100";
  }
  return table + '\n';
}

TEST_F(ModelCommands, TheDefaultLooksAreCutToWhatATableHoldsAndGivenOnesAreNot) {
  const auto looks = [&](int width, const Command& options = {}) {
    folder.write("apps.csv", wide_table(width));
    const Finished trained = train(options);
    if (trained.status != 0) return trained.err;
    return run({"jq", "-c", "[.window.length, .later_looks[]?.packets]", model}).out;
  };
  EXPECT_EQ(looks(16), "[6,16]\n");
  EXPECT_EQ(looks(10), "[6,10]\n");
  EXPECT_EQ(looks(4), "[4]\n");
  EXPECT_EQ(looks(16, {"--packets", "6"}), "[6]\n");
  EXPECT_EQ(looks(16, {"--packets", "2,4,9"}), "[2,4,9]\n");
  EXPECT_THAT(looks(10, {"--packets", "6,16"}), HasSubstr("no column data11"));
  EXPECT_THAT(looks(16, {"--packets", "9,6"}), HasSubstr("rising order"));
  EXPECT_THAT(looks(16, {"--rhythm", "late"}), HasSubstr("--rhythm needs most flows of 'late'"));
}

TEST_F(ModelCommands, AVerdictNamesItsLookAndATableTooNarrowForOneGetsAWarning) {
  folder.write("apps.csv", wide_table(16));
  ASSERT_EQ(train({"--kernel", "match"}).status, 0);
  const auto classify = [&](const std::string& input, const char* format) {
    return run_flowsieve({"classify", input, "--model", model, "--format", format});
  };
  const auto first_two = [](const Finished& finished) {
    const std::vector<CsvRow> rows = csv_rows(finished.out);
    return fmt::format("{} {}, {} {}", rows.at(0).at("class"), rows.at(0).at("look"),
                       rows.at(1).at("class"), rows.at(1).at("look"));
  };
  EXPECT_EQ(first_two(classify(table, "csv")), "early 6, late 16");
  EXPECT_THAT(lines_of(classify(table, "json").out).at(1), HasSubstr(R"("look":16)"));

  const std::string narrow = folder.write("narrow.csv", wide_table(10));
  const Finished skipped = classify(narrow, "csv");
  EXPECT_EQ(first_two(skipped), "early 6, unknown 6");
  EXPECT_THAT(skipped.err, HasSubstr("narrow.csv: it has no columns for the look at 16 packets"));

  const Finished both =
      run_flowsieve({"evaluate", narrow, table, narrow, "--model", model, "--format", "json"});
  EXPECT_EQ(run({"jq", ".confusion.late.late"}, both.out).out, "30\n") << "those of the wide one";
}

TEST_F(ModelCommands, RefuseALaterLookWithTooManyAxes) {
  std::vector<Frames> flows;
  for (std::uint16_t flow = 0; flow < 40; ++flow) {
    Conversation talk = Conversation::udp().from("192.0.2.1", 1000 + flow);
    for (int at = 0; at < 8; ++at)
      talk.wait(Duration{9000}).client(at == 7 && flow < 20 ? 900 : 50);
    flows.push_back(talk.frames());
  }
  folder.write("c/a/x.pcap", pcap(merge({flows.begin(), flows.begin() + 20})));
  folder.write("c/b/x.pcap", pcap(merge({flows.begin() + 20, flows.end()})));
  const Finished refused = run_flowsieve({"train", folder.path("c"), "--label", "folder",
                                          "--window", "packets", "--features", "all", "--selection",
                                          "none", "--kernel", "gaussian", "-o", model});
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, HasSubstr("over 64 axes"));
}

TEST_F(ModelCommands, RefuseAFolderWhoseNameIsNoLabel) {
  const std::string capture =
      folder.write("a\x1b/x.pcap", pcap(Conversation::udp().client(9).frames()));
  const Finished refused = run_flowsieve({"train", capture, "--label", "folder", "-o", model});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, HasSubstr(R"(labelled 'a\x1b')"));
}

TEST_F(ModelCommands, TrainOnCapturesAndJudgeTheirTableAlike) {
  for (const auto& [name, size] : {std::pair{"short", 40}, {"long", 900}}) {
    std::vector<Frames> flows;
    flows.reserve(21);
    for (std::uint16_t flow = 0; flow < 20; ++flow) {
      flows.push_back(Conversation::tcp()
                          .from("192.0.2.1", 1000 + size + flow)
                          .handshake()
                          .client(size + flow)
                          .close()
                          .frames());
    }
    flows.push_back(Conversation::tcp().from("192.0.2.2", size).server(5).client(5).frames());
    folder.write(std::string("captures/") + name + "/a.pcap", pcap(merge(flows)));
  }
  const std::string captures = folder.path("captures");
  const Finished trained =
      run_flowsieve({"train", captures, "--label", "folder", "--features", "all", "-o", model});
  EXPECT_THAT(trained.err, HasSubstr("using 40 flows; left out 2 that no model can name"));

  const auto verdicts = [&](const Finished& finished) {
    std::map<std::string, std::string> by_port;
    for (const CsvRow& row : csv_rows(finished.out)) {
      by_port[row.at("src_port") + row.at("dest_port")] =
          row.at("class") + " " + row.at("reason") + " " + row.at("score");
    }
    return by_port;
  };
  const auto direct =
      verdicts(run_flowsieve({"classify", captures, "--model", model, "--format", "csv"}));
  EXPECT_THAT(direct.at("1910443"), StartsWith("long match"));
  EXPECT_EQ(direct, verdicts(run_flowsieve({"classify", "-", "--model", model, "--format", "csv"},
                                           run_flowsieve({"extract", captures}).out)));
}

}  // namespace
}  // namespace flowsieve::test
