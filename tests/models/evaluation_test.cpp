#include "models/evaluation/evaluation.h"

#include <gmock/gmock.h>

#include "models/evaluation/evaluation_output.h"
#include "models/statistics/binomial.h"
#include "tests/models/made_up.h"

namespace flowsieve::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(Binomial, MatchesTheTextbook) {
  EXPECT_EQ(trials_needed(0.004, 0.05), 748);
  EXPECT_EQ(trials_needed(0.0005, 0.05), 5990);
  EXPECT_NEAR(interval_of({5, 20}).low, 0.0866, 1e-4);
  EXPECT_NEAR(interval_of({5, 20}).high, 0.4910, 1e-4);
  EXPECT_EQ(interval_of({0, 20}).low, 0);
  EXPECT_EQ(interval_of({20, 20}).high, 1);
}

TEST(Standing, IsBrokenOnlyBeyondChance) {
  EXPECT_EQ(standing_of({10, 1000}, 0.01), Standing::kKept);
  EXPECT_EQ(standing_of({17, 1000}, 0.01), Standing::kOver);
  EXPECT_EQ(standing_of({18, 1000}, 0.01), Standing::kBroken);
  EXPECT_EQ(standing_of({0, 0}, 0.01), Standing::kUntested);
}

// true \ called   a  <b>  unknown
// a               6   1   1
// <b>             2   3   0
// other           1   0   6
class WorkedExample : public testing::Test {
 protected:
  WorkedExample() {
    model.certificate = {.limits = {{.limit = {Rate::kFar, "a", "<b>", 0.01}}}};
    model.large_flows = {1000, stage_around("large", 100)};
    const auto add = [&](const char* label, std::array<int, 3> counts, int day,
                         std::uint64_t bytes) {
      for (int called = 0; called < 3; ++called) {
        for (int flow = 0; flow < counts[called]; ++flow) {
          flows.add(label, flow_of({100 * (called + 1)}), Time{std::chrono::days(day)}, bytes);
        }
      }
    };
    add("a", {6, 1, 1}, 0, 2000);
    add("<b>", {2, 3, 0}, 1, 100);
    add("other", {1, 0, 6}, 1, 500);
    evaluation = evaluate_model(model, flows.dataset, PeriodKind::kDay);
  }

  ClassId id(const char* name) const { return *evaluation.names.find(name); }

  Model model = model_of({stage_around("a", 100), stage_around("<b>", 200)});
  Flows flows;
  Evaluation evaluation;
};

TEST_F(WorkedExample, GivesEachRate) {
  const Confusion& confusion = evaluation.overall.classes;
  EXPECT_DOUBLE_EQ(confusion.precision(id("a")).rate(), 6.0 / 9);
  EXPECT_DOUBLE_EQ(confusion.recall(id("a")).rate(), 6.0 / 8);
  EXPECT_DOUBLE_EQ(confusion.errors({Rate::kFar, id("a")}).rate(), 3.0 / 12);
  EXPECT_DOUBLE_EQ(confusion.errors({Rate::kFdr, id("a")}).rate(), 3.0 / 9);
  EXPECT_DOUBLE_EQ(confusion.errors({Rate::kFar, id("a"), id("<b>")}).rate(), 2.0 / 5);
  EXPECT_DOUBLE_EQ(confusion.errors({Rate::kFdr, id("a"), id("<b>")}).rate(), 2.0 / 9);
  EXPECT_DOUBLE_EQ(confusion.accuracy(evaluation.classes).rate(), 15.0 / 20);
  EXPECT_DOUBLE_EQ(confusion.macro_f1(evaluation.classes), (12.0 / 17 + 6.0 / 9) / 2);
  EXPECT_DOUBLE_EQ(evaluation.large_bytes.rate(), 12'000.0 / 20'000);
}

TEST_F(WorkedExample, WeighsFlowsByTheirBytesToo) {
  EXPECT_DOUBLE_EQ(evaluation.overall.bytes.precision(id("a")).rate(), 12'000.0 / 12'700);
  EXPECT_DOUBLE_EQ(evaluation.overall.bytes.recall(id("a")).rate(), 12'000.0 / 16'000);
  EXPECT_THAT(evaluation_text(evaluation), testing::ContainsRegex("a +16,000 +94.5% +75%"));
  EXPECT_THAT(evaluation_html(evaluation, model, flows.dataset), HasSubstr("Byte recall"));
}

TEST_F(WorkedExample, ChecksALimitInEachPeriod) {
  ASSERT_EQ(evaluation.periods.size(), 2);
  EXPECT_EQ(evaluation.name_of(evaluation.periods[1]), "1970-01-02");
  EXPECT_EQ(evaluation.limits[0].standing(evaluation.periods[0].tally), Standing::kUntested);
  EXPECT_EQ(evaluation.limits[0].standing(evaluation.periods[1].tally), Standing::kBroken);
}

TEST_F(WorkedExample, TheRecallCurvePassesThroughTheModel) {
  const CheckedLimit& limit = evaluation.limits[0];
  const auto trials = trials_for(limit, evaluation, model, flows.dataset);
  EXPECT_DOUBLE_EQ(recall_curve(id("a"), trials)[kNaturalLevel].rate(), 6.0 / 8);
  EXPECT_DOUBLE_EQ(error_curve(limit.constraint, trials)[kNaturalLevel].rate(), 2.0 / 5);
  EXPECT_DOUBLE_EQ(recall_curve(id("a"), trials).back().rate(), 1);
}

TEST_F(WorkedExample, TheReportKeepsLabelsTextAndFetchesNothing) {
  const std::string html = evaluation_html(evaluation, model, flows.dataset);
  EXPECT_THAT(html, HasSubstr("FAR(&#60;b&#62; → a)"));
  for (const char* unwanted : {"FAR(<b>", "<span><b>", "<script", "src=", "href=", "nan,"}) {
    EXPECT_THAT(html, Not(HasSubstr(unwanted)));
  }
}

}  // namespace
}  // namespace flowsieve::test
