#include "models/chain/chain.h"

#include <map>

#include <gmock/gmock.h>
#include <hwy/targets.h>
#include <rapidcheck.h>

#include "tests/models/made_up.h"

namespace flowsieve::test {
namespace {

std::string class_of(const Model& model, const Observation& observation) {
  ClassNames names;
  return names.name(judge({observation}, Chain(model, names)).class_id);
}

TEST(Chain, TheFirstStageThatFiresNamesTheFlow) {
  const Stage near = stage_around("near", 100);
  const Stage far = stage_around("far", 110);
  EXPECT_EQ(class_of(model_of({far, near}), flow_of({100})), "far");
  EXPECT_EQ(class_of(model_of({near, far}), flow_of({100})), "near");
  EXPECT_EQ(class_of(model_of({near, far}), flow_of({120})), "far");
}

TEST(Chain, MeasuresAStageAlongItsOwnAxes) {
  Stage own = stage_around("own", 0);
  own.gaussian = {.sigma = 10,
                  .coefficients = {1},
                  .coordinates = {-400, 50},
                  .axes = {{{"data2", Scaling::kLinear, 2}, {"data1", Scaling::kLinear, 0.5F}}}};
  const Model model = model_of({own, stage_around("shared", 100)});
  EXPECT_EQ(class_of(model, flow_of({120, -200})), "own");
  EXPECT_EQ(class_of(model, flow_of({100, -210})), "shared");
}

TEST(Chain, SaysHowCloseTheNearestStageCame) {
  ClassNames names;
  const Verdict verdict =
      verdict_of(Chain(model_of({stage_around("a", 500), stage_around("b", 120)}), names), {100});
  EXPECT_EQ(verdict.reason, Reason::kNoMatch);
  EXPECT_EQ(verdict.class_id, ClassId::kUnknown);
  EXPECT_NEAR(verdict.score, std::exp(-2) - 0.5, 1e-6);
}

TEST(Chain, PassesOverDisabledStagesAndThoseOfAnotherProtocol) {
  Model model = model_of(
      {{.name = "off", .enabled = false}, stage_around("tcp", 100), stage_around("any", 100)});
  model.stages[1].protocol = Protocol::kTcp;
  EXPECT_EQ(class_of(model, flow_of({100}, Protocol::kTcp)), "tcp");
  EXPECT_EQ(class_of(model, flow_of({100}, Protocol::kUdp)), "any");
}

TEST(Chain, MarksLargeFlowsAndStillNamesThem) {
  Model model = model_of({stage_around("a", 100)});
  model.large_flows = {100'000, stage_around("large", 110)};
  ClassNames names;
  const Chain chain(model, names);
  EXPECT_TRUE(verdict_of(chain, {105}).large);
  EXPECT_EQ(verdict_of(chain, {105}).class_id, names.find("a"));
  EXPECT_FALSE(verdict_of(chain, {95}).large);
  EXPECT_TRUE(verdict_of(chain, {118}).large);
  EXPECT_EQ(names.size(), 2);
}

TEST(ClassNames, KeepTheirIdsFromOneModelToTheNext) {
  ClassNames names;
  const Chain first(model_of({stage_around("a", 100), stage_around("b", 200)}), names);
  const Chain second(model_of({stage_around("c", 300), stage_around("b", 400)}), names);
  EXPECT_EQ(verdict_of(first, {200}).class_id, verdict_of(second, {400}).class_id);
  EXPECT_EQ(names.name(ClassId::kUnknown), "unknown");
  EXPECT_EQ(names.size(), 4);
}

// Stored models depend on these values.
TEST(Tokenizer, HashesAsTheFormatSays) {
  const std::vector<std::string> columns{"data1", "data2"};
  const std::vector<Pattern> patterns{{{"data1", 0}}, {{"data1", 0}, {"data2", 3}}};
  std::array<std::uint32_t, 2> tokens{};
  Tokenizer(patterns, columns).tokenize(std::array{517.0F, -1441.0F}, tokens);
  EXPECT_THAT(tokens, testing::ElementsAre(1063494794U, 1034502002U));
}

TEST(Tokenizer, GivesASizeOneTokenWhereverItStandsIfAskedTo) {
  const std::vector<std::string> columns{"data1", "data2"};
  const std::vector<Pattern> patterns{{{"data1", 0, true}}, {{"data2", 0, true}}, {{"data2", 0}}};
  std::array<std::uint32_t, 3> tokens{};
  Tokenizer(patterns, columns).tokenize(std::array{517.0F, 517.0F}, tokens);
  EXPECT_EQ(tokens[0], tokens[1]);
  EXPECT_NE(tokens[1], tokens[2]);
}

TEST(TokenTable, SumsAsAPlainMapDoesOnEveryInstructionSet) {
  using Weights = std::map<std::uint8_t, std::int16_t>;
  EXPECT_TRUE(
      rc::check([](const std::vector<Weights>& plain, const std::vector<std::uint8_t>& asked) {
        const auto token_of = [](std::uint32_t key) {
          return key << 24 | key % 3;
        };  // so that they collide
        std::vector<TokenWeights> stages(plain.size());
        std::vector<const TokenWeights*> pointers;
        std::vector<std::int32_t> expected(kMaxStages + 1);
        for (std::size_t stage = 0; stage < plain.size(); ++stage) {
          for (const auto [key, weight] : plain[stage]) {
            stages[stage].tokens.push_back(token_of(key));
            stages[stage].weights.push_back(weight);
            expected[stage] += weight * static_cast<std::int32_t>(std::ranges::count(asked, key));
          }
          pointers.push_back(&stages[stage]);
        }
        std::vector<std::uint32_t> tokens(asked.size());
        std::ranges::transform(asked, tokens.begin(), token_of);
        const TokenTable table(pointers);
        for (const auto target : hwy::SupportedAndGeneratedTargets()) {
          hwy::SetSupportedTargetsForTest(target);
          std::vector<std::int32_t> sums(kMaxStages + 1);
          table.sum(tokens, sums);
          hwy::SetSupportedTargetsForTest(0);
          RC_ASSERT(sums == expected);
        }
      }));
}

}  // namespace
}  // namespace flowsieve::test
