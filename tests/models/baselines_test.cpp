// The methods that are written here, against examples worked out on paper.
#include <cmath>
#include <numbers>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "models/baselines/decision_table.h"
#include "models/baselines/fuzzy_c_means.h"
#include "models/baselines/naive_bayes.h"
#include "models/baselines/point_encoder.h"
#include "models/tabular/table.h"
#include "models/tabular/table_reader.h"

namespace flowsieve::test {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::FloatEq;
using testing::IsEmpty;

using Coordinates = std::vector<float>;

Matrix<float> matrix_of(const std::vector<Coordinates>& points) {
  Matrix<float> matrix(points.front().size());
  for (const Coordinates& point : points) matrix.push_back(point);
  return matrix;
}

TrainingSet set_of(std::size_t numbers, const std::vector<Coordinates>& points,
                   const std::vector<int>& labels) {
  return {matrix_of(points), numbers, labels,
          static_cast<std::size_t>(std::ranges::max(labels)) + 1};
}

// Class 0: prior 2/3, mean 2, variance 1, and a flag that is set with chance (1 + 1) / (4 + 2).
// Class 1: prior 1/3, mean 6, variance 4, and (2 + 1) / (2 + 2).
TEST(NaiveBayes, MultipliesThePriorAndEachLikelihood) {
  const TrainingSet set =
      set_of(1, {{1, 0}, {1, 0}, {3, 0}, {3, 1}, {4, 1}, {8, 1}}, {0, 0, 0, 0, 1, 1});
  const double root = std::sqrt(2 * std::numbers::pi);
  const double first = 2.0 / 3 * std::exp(-2.0) / root;         // 4 is two deviations from 2
  const double second = 1.0 / 3 * std::exp(-0.5) / (2 * root);  // and one from 6
  const NaiveBayes bayes(set);
  EXPECT_THAT(bayes.log_joints(Coordinates{4, 1}),
              ElementsAre(DoubleNear(std::log(first / 3), 1e-6),
                          DoubleNear(std::log(second * 3 / 4), 1e-6)));
  // With the flag, 0.0120 against 0.0302. Without it, 0.0240 against 0.0101.
  EXPECT_THAT(fit_naive_bayes(set)(matrix_of({{4, 1}, {4, 0}})), ElementsAre(1, 0));
}

// For 0 0 0 1 1 1, the middle cut saves 6 bits and costs log2(5) + log2(7) - 2 = 3.13.
// For 0 0 1 0 1 1, the best saves 6 - 3.25 = 2.75 and costs 3.13 + 2 * 0.81 = 4.75.
TEST(EntropyCuts, AreMadeOnlyWhereTheyPay) {
  const std::vector<Coordinates> points{{1}, {2}, {3}, {4}, {5}, {6}};
  EXPECT_THAT(entropy_cuts(set_of(1, points, {0, 0, 0, 1, 1, 1}), 0), ElementsAre(3.5));
  EXPECT_THAT(entropy_cuts(set_of(1, points, {0, 0, 1, 0, 1, 1}), 0), IsEmpty());
}

// The label is a XOR b, and c is noise. Left out in turn, the points that the others label rightly
// number 5 with no column, 3 with any one, 9 with a and b, and 5 with all. So the search must pass
// through worse tables.
TEST(DecisionTable, ChoosesTheColumnsByLeavingEachPointOut) {
  const DecisionTable table(set_of(0,
                                   {{0, 0, 0},
                                    {0, 0, 1},
                                    {0, 0, 1},
                                    {1, 1, 0},
                                    {1, 1, 1},  //
                                    {0, 1, 0},
                                    {0, 1, 1},
                                    {1, 0, 0},
                                    {1, 0, 1}},
                                   {0, 0, 0, 0, 0, 1, 1, 1, 1}));
  EXPECT_THAT(table.axes(), ElementsAre(0, 1));
  EXPECT_EQ(table.right_when_left_out(), 9);
  EXPECT_EQ(table.predict(Coordinates{1, 0, 1}), 1);
  EXPECT_EQ(table.predict(Coordinates{1, 1, 1}), 0);
}

// Line (0, 0) holds 0 0 0 1: its three 0s are right, and its 1 is not. Lines (0, 1) and (1, 0) hold
// 1 1 and 2 2. That makes 7, against 2 for the first column alone and 5 for the second.
TEST(DecisionTable, FallsBackOnTheCommonestLabel) {
  const DecisionTable table(set_of(0,
                                   {{0, 0}, {0, 0}, {0, 0}, {0, 0}, {0, 1}, {0, 1}, {1, 0}, {1, 0}},
                                   {0, 0, 0, 1, 1, 1, 2, 2}));
  EXPECT_EQ(table.right_when_left_out(), 7);
  EXPECT_EQ(table.predict(Coordinates{1, 0}), 2);
  EXPECT_EQ(table.predict(Coordinates{1, 1}), 0);
}

// From centres 0 and 4, the points 0, 1 and 4 belong to the first by 1, 9/10 and 0. It moves to
// 0.81 / 1.81, and the second to (0.01 + 4) / 1.01.
TEST(FuzzyCMeans, MovesCentresBySquaredMemberships) {
  const Matrix<float> centres = matrix_of({{0}, {4}});
  EXPECT_THAT(memberships(Coordinates{1}, centres),
              ElementsAre(DoubleNear(0.9, 1e-9), DoubleNear(0.1, 1e-9)));
  const Matrix<float> moved = fuzzy_step(matrix_of({{0}, {1}, {4}}), centres);
  EXPECT_FLOAT_EQ(moved[0][0], 0.81 / 1.81);
  EXPECT_FLOAT_EQ(moved[1][0], 4.01 / 1.01);
}

RC_GTEST_PROP(FuzzyCMeans, NoStepRaisesTheObjective, ()) {
  const auto some_points = [](std::size_t count) {
    Matrix<float> points(2, count);
    for (std::size_t row = 0; row < count; ++row) {
      for (float& value : points[row]) value = static_cast<float>(*rc::gen::inRange(-50, 50));
    }
    return points;
  };
  const Matrix<float> points = some_points(20);
  const auto objective = [&](const Matrix<float>& centres) {
    double sum = 0;
    for (std::size_t row = 0; row < points.size(); ++row) {
      const std::vector<double> shares = memberships(points[row], centres);
      for (std::size_t centre = 0; centre < shares.size(); ++centre) {
        sum += std::pow(shares[centre], 2) * squared_distance_between(points[row], centres[centre]);
      }
    }
    return sum;
  };
  const Matrix<float> centres = some_points(3);
  RC_ASSERT(objective(fuzzy_step(points, centres)) <= objective(centres) + 0.01);
}

// ln(1 + x) of the training numbers is 0, 0, ln 4 and ln 4, so mean and deviation are both ln 2.
TEST(PointEncoder, KnowsOnlyTheTrainingRows) {
  Dataset table = table_dataset({{"size"}, {"kind"}});
  TableReader reader("table", {.label = true}, [&](const TableRow& row) { add_row(table, row); });
  reader.feed("size,kind,label\n0,a,x\n0,a,x\n3,b,y\n3,b,y\n15,new,x\n,new,x\n");
  reader.finish();
  const Matrix<float> points = PointEncoder(table, table.columns, {0, 1, 2, 3}).encode({0, 4, 5});
  const auto point = [&](std::size_t row) {
    return Coordinates(points[row].begin(), points[row].end());
  };
  EXPECT_THAT(point(0), ElementsAre(FloatEq(-1), 1, 0));
  EXPECT_THAT(point(1), ElementsAre(FloatEq(3), 0, 0));
  EXPECT_THAT(point(2), ElementsAre(FloatEq(1), 0, 0));  // the median
}

}  // namespace
}  // namespace flowsieve::test
