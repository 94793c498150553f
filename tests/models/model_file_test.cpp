#include "models/chain/model_file.h"

#include <gmock/gmock.h>

#include "models/chain/chain.h"
#include "tests/models/made_up.h"
#include "tests/support/files.h"

namespace flowsieve::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;
using testing::ThrowsMessage;

Model full_model() {
  Model model = model_of({stage_around("a \"b\" <é>", 0.1F), stage_around("c", 1e-7F)});
  model.axes[0] = {"run2", Scaling::kSine, 0.3F, 2.618034F};
  model.stages[1].protocol = Protocol::kUdp;
  model.large_flows = {100'000, stage_around("large", 3)};
  model.certificate = {
      .mix = {{"c", 12}},
      .limits = {{.limit = {Rate::kFdr, "c", "other", 0.05}, .flows = 9, .bound = 0.031}}};
  return model;
}

std::string edited(const std::string& from, const std::string& to) {
  std::string text = write_model(full_model());
  return text.replace(text.find(from), from.size(), to);
}

void expect_refusal(const std::string& text, const std::string& about) {
  EXPECT_THAT([&] { parse_model(text, "m.json"); },
              ThrowsMessage<std::runtime_error>(
                  AllOf(StartsWith("m.json: "), HasSubstr(about), Not(HasSubstr("\n")))));
}

TEST(ModelFile, ReadsBackWhatItWrote) {
  EXPECT_EQ(parse_model(write_model(full_model()), "m"), full_model());
}

TEST(ModelFile, KeepsEveryBitOfTheSeed) {
  Model model = full_model();
  model.seed = UINT64_MAX;
  EXPECT_EQ(parse_model(write_model(model), "m").seed, UINT64_MAX);
}

TEST(ModelFile, TheIdFollowsTheContentAndNotTheLayout) {
  const std::string id = model_id(full_model());
  EXPECT_EQ(model_id(parse_model("\xEF\xBB\xBF" + edited("\n", "\r\n // mine\r\n"), "m")), id);
  EXPECT_NE(model_id(parse_model(edited("-0.5", "-0.6"), "m")), id);
}

TEST(ModelFile, KeepsItsIdThroughANegativeZero) {
  const Model model = parse_model(edited("-0.5", "-0.0"), "m");
  EXPECT_EQ(model_id(parse_model(write_model(model), "m")), model_id(model));
}

TEST(ModelFile, NeedsFormatTwoOnlyForAStageWithAxesOfItsOwn) {
  Model model = full_model();
  EXPECT_THAT(write_model(model), HasSubstr("\"format\": 1,"));
  model.stages[1].gaussian = {
      .coefficients = {1}, .coordinates = {2, 3}, .axes = {{{"data1"}, {"turns"}}}};
  EXPECT_THAT(write_model(model), HasSubstr("\"format\": 2,"));
  EXPECT_EQ(parse_model(write_model(model), "m"), model);

  model.stages[1].gaussian = {.coefficients = {1}, .coordinates = {2}, .axes = {{{"dest_port"}}}};
  expect_refusal(write_model(model), "dest_port");
  model.stages[1].gaussian = {.axes = std::vector<Axis>{}};
  expect_refusal(write_model(model), "stages[1].gaussian.axes: expected at least one");
}

// The id and the verdicts are those that release 0.1.0 gave.
TEST(ModelFile, OpensWhatFormatOneStored) {
  const Model model = read_model(source_path("tests/models/format-1.json"));
  EXPECT_EQ(model_id(model), "00bd9cb240af");
  ClassNames names;
  const Chain chain(model, names);
  const Verdict ntp = verdict_of(chain, {48, -48}, Protocol::kUdp);
  EXPECT_EQ(names.name(ntp.class_id), "ntp");
  EXPECT_NEAR(ntp.score, 1.0018, 1e-4);
  const Verdict smtp = verdict_of(chain, {-40, 20, -150, 30, -14, 28});
  EXPECT_EQ(names.name(smtp.class_id), "smtp");
  EXPECT_NEAR(smtp.score, 0.8965, 1e-4);
}

// Likewise of release 0.2.0.
TEST(ModelFile, OpensFormatTwoAndTheSquaredHinge) {
  const auto expect = [](const std::string& file, const char* id, float web, float unknown) {
    const Model model = read_model(source_path("tests/models/" + file));
    EXPECT_EQ(model_id(model), id);
    ClassNames names;
    const Chain chain(model, names);
    EXPECT_EQ(verdict_of(chain, {320, -1400}).class_id, names.find("web"));
    EXPECT_NEAR(verdict_of(chain, {320, -1400}).score, web, 1e-4);
    EXPECT_NEAR(verdict_of(chain, {700, -9}).score, unknown, 1e-4);
  };
  expect("format-2.json", "d7f38cbb83e8", 1.0526, -0.1722);
  expect("squared-hinge.json", "0fa9ebb98047", 0.6614, -0.0319);
}

Model model_with_looks() {
  Model model = model_of({stage_around("a", 1), stage_around("b", 2), stage_around("waits", 3),
                          stage_around("call", 4)});
  model.stages[2].turn = Turn::kLast;
  model.stages[3].turn = Turn::kRhythm;
  model.stages[3].gaussian = {.coefficients = {1}, .coordinates = {2}, .axes = {{{"mean_gap"}}}};
  model.later_looks = {{16, {{"data16"}}, {}, {stage_around("a", 5), stage_around("b", 6)}}};
  return model;
}

TEST(ModelFile, NeedsFormatThreeForLooksAndWhatCameWithThem) {
  Model midway = full_model();
  midway.certificate = {.views = {{{{ViewKind::kMidway}}}}};
  for (const Model& model : {model_with_looks(), midway}) {
    EXPECT_THAT(write_model(model), HasSubstr("\"format\": 3,"));
    EXPECT_EQ(parse_model(write_model(model), "m"), model);
  }
}

TEST(ModelFile, RefusesLaterLooksThatDoNotFitTheFirst) {
  const auto expect_refused = [](const std::function<void(LaterLook&)>& change, const char* about) {
    Model model = model_with_looks();
    change(model.later_looks.value().front());
    expect_refusal(write_model(model), about);
  };
  for (const Look packets : {2, 17})
    expect_refused([&](LaterLook& look) { look.packets = packets; }, "later_looks[0].packets");
  for (const char* name : {"a", "stranger", "waits", "call"}) {
    expect_refused([&](LaterLook& look) { look.stages[1].name = name; },
                   "later_looks[0].stages[1].class");
  }
  expect_refused([](LaterLook& look) { look.axes.clear(); }, "later_looks[0].stages[0].gaussian");
  expect_refused([](LaterLook& look) { look.axes[0].feature = "mean_gap"; }, "mean_gap");
}

TEST(ModelFile, RefusesEveryCutOfAGoodOne) {
  const std::string text = write_model(full_model());
  for (std::size_t length = 0; length + 1 < text.size(); length += 7)
    expect_refusal(text.substr(0, length), "cut short");
}

TEST(ModelFile, NamesThePlaceAndTheFault) {
  expect_refusal(edited("\"format\": 1", "\"format\": 4"), "needs a newer flowsieve");
  expect_refusal("[1, 2]", "expected an object");
  expect_refusal(edited("-0.5", "NaN"), "line");
  expect_refusal(edited("-0.5", "true"), "large_flows.stage.bias: expected a number");
  expect_refusal(edited("-0.5", "null"), R"(large_flows.stage: the key "bias" is missing)");
  expect_refusal(edited("-0.5", "1e39"), "large_flows.stage.bias: expected a number between");
  expect_refusal(edited("\"length\": 2", "\"length\": 17"), "window.length: expected 1 to 16");
  expect_refusal(edited("\"length\": 2", "\"length\": 258"),
                 "window.length: expected a whole number");
  expect_refusal(edited("\"sin\"", "\"tan\""), R"(axes[0].scaling: "tan" is unknown)");
  expect_refusal(edited("\"run2\"", "\"dest_port\""), "dest_port");
  expect_refusal(edited("[0.1]", "[0.1,2]"), "stages[0].gaussian: expected coefficients");
  expect_refusal(edited("\"sigma\": 10", "\"sigma\": 0"), "sigma: expected a positive number");
  expect_refusal(edited(R"("kernel": "gaussian")", R"("kernel": "match")"), "stages[0].match");
  expect_refusal(write_model(model_of({stage_around("a", 1), stage_around("a", 2)})),
                 "one stage for a class");
  expect_refusal(write_model(model_of({stage_around("unknown", 1)})), "stages[0].class");
  expect_refusal(std::string(300'000, '['), "lists and objects");
}

TEST(ModelFile, RefusesWhatIsPastALimit) {
  const auto list_of = [](std::size_t count, const std::string& item) {
    std::string text = item;
    while (text.size() < count * item.size()) text += text;
    text.resize(count * item.size());
    return '[' + text + "0]";
  };
  expect_refusal(list_of(50'000'000, "0,"), "more than 50000000 values");
  expect_refusal(list_of(1'000'000, R"("",)"), "more than 1000000 values outside lists of numbers");

  const TempDir folder;
  std::filesystem::resize_file(folder.write("huge.json", ""), kMaxModelBytes + 1);
  EXPECT_THAT([&] { read_model(folder.path("huge.json")); },
              ThrowsMessage<std::runtime_error>(HasSubstr("larger than 128 MiB")));
}

TEST(ModelFile, NamesThePlaceInAListOfNumbers) {
  expect_refusal(edited("[0.1]", "[0.1,2,null,3]"), "coordinates[2]: expected a number");
  expect_refusal(edited("[0.1]", "[0.1,1e39]"), "coordinates[1]: expected a number between");
}

TEST(ModelFile, SaysWhyAFileCannotBeRead) {
  const TempDir folder;
  EXPECT_THAT([&] { read_model(folder.path("none")); },
              ThrowsMessage<std::runtime_error>(HasSubstr("No such file")));
  EXPECT_THAT([&] { read_model(folder.path()); },
              ThrowsMessage<std::runtime_error>(HasSubstr("Is a directory")));
}

TEST(Model, OnlyACertifiedLimitOnTheWholeClassCounts) {
  Model model = full_model();
  EXPECT_FALSE(has_certified_limit(model, "c"));
  model.certificate->limits[0].limit.truly.reset();
  EXPECT_TRUE(has_certified_limit(model, "c"));
  EXPECT_FALSE(has_certified_limit(model, model.stages[0].name));
  model.certificate->rule = Rule::kPublished;
  EXPECT_FALSE(has_certified_limit(model, "c"));
}

}  // namespace
}  // namespace flowsieve::test
