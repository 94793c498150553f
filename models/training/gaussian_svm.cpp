#include "models/training/gaussian_svm.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <mutex>

#include "models/chain/kernel_sums.h"

namespace flowsieve {
namespace {

class WeightedSvm {
 public:
  WeightedSvm(const TwoNuProblem& problem, const TwoNuSetting& setting, double tolerance)
      : problem_(problem),
        setting_(setting),
        tolerance_(tolerance),
        points_(problem.points),
        labels_(problem.points.size(), -1),
        positives_(static_cast<double>(problem.positives)),
        negatives_(static_cast<double>(problem.points.size() - problem.positives)) {
    std::fill_n(labels_.begin(), problem.positives, 1);
  }

  // C− / C+.
  double cost_ratio() const {
    return setting_.nu_positive * positives_ / (setting_.nu_negative * negatives_);
  }

  TwoNuSolution solve(double cost) {
    int negative_label = -1;
    double ratio = cost_ratio();
    svm_parameter parameters = gaussian_parameters(setting_.sigma, cost);
    parameters.eps = tolerance_;
    parameters.nr_weight = 1;
    parameters.weight_label = &negative_label;
    parameters.weight = &ratio;
    const auto machine = points_.train(labels_, parameters);

    double positive_sum = 0;
    for (const double weight : std::span(machine->sv_coef[0], machine->l)) {
      positive_sum += std::max(weight, 0.0);
    }
    SupportVectors vectors = merged_vectors(*machine);
    vectors.sigma = static_cast<float>(setting_.sigma);
    vectors.nu_positive = static_cast<float>(positive_sum / (cost * positives_));
    vectors.nu_negative = static_cast<float>(positive_sum / (cost * ratio * negatives_));
    return {std::move(vectors), static_cast<float>(-machine->rho[0]), cost};
  }

 private:
  SupportVectors merged_vectors(const svm_model& machine) const {
    constexpr double kNegligible = 1e-9;  // what is left when equal points of both classes cancel
    std::map<std::vector<float>, double> sums;
    for (int vector = 0; vector < machine.l; ++vector) {
      const auto point = problem_.points[machine.sv_indices[vector] - 1];
      sums[{point.begin(), point.end()}] += machine.sv_coef[0][vector];
    }
    SupportVectors vectors;
    for (const auto& [point, sum] : sums) {
      if (std::abs(sum) < kNegligible) continue;
      vectors.coefficients.push_back(static_cast<float>(sum));
      vectors.coordinates.insert(vectors.coordinates.end(), point.begin(), point.end());
    }
    return vectors;
  }

  const TwoNuProblem& problem_;
  TwoNuSetting setting_;
  double tolerance_;
  LibsvmPoints points_;
  std::vector<double> labels_;
  double positives_;
  double negatives_;
};

}  // namespace

LibsvmPoints::LibsvmPoints(const Matrix<float>& points)
    : nodes_(points.width() + 1, points.size()) {
  for (std::size_t point = 0; point < points.size(); ++point) {
    for (std::size_t axis = 0; axis < points.width(); ++axis) {
      nodes_[point][axis] = {static_cast<int>(axis + 1), points[point][axis]};
    }
    nodes_[point].back().index = -1;
  }
}

LibsvmPoints::Machine LibsvmPoints::train(std::vector<double> labels,
                                          const svm_parameter& parameters) {
  static std::once_flag silenced;
  std::call_once(silenced, [] { svm_set_print_string_function([](const char* /*text*/) {}); });
  std::vector<svm_node*> rows(nodes_.size());
  for (std::size_t point = 0; point < rows.size(); ++point) rows[point] = nodes_[point].data();
  const svm_problem problem{static_cast<int>(rows.size()), labels.data(), rows.data()};
  return Machine(svm_train(&problem, &parameters));
}

svm_parameter gaussian_parameters(double sigma, double cost) {
  return {.svm_type = C_SVC,
          .kernel_type = RBF,
          .gamma = gamma_of(static_cast<float>(sigma)),
          .cache_size = 200,
          .eps = 1e-3,
          .C = cost,
          .shrinking = 1};
}

// ln ν falls almost in a straight line with ln C, so the secant method needs few steps.
TwoNuSolution solve_two_nu(const TwoNuProblem& problem, const TwoNuSetting& setting,
                           const TwoNuSearch& search) {
  constexpr double kLongestStep = 2.5;
  WeightedSvm svm(problem, setting, search.solver_tolerance);
  const double most_cost = search.most_cost / std::max(1.0, svm.cost_ratio());
  const auto excess = [&](const TwoNuSolution& solution) {
    return std::log(solution.vectors.nu_positive / setting.nu_positive);
  };

  TwoNuSolution solution = svm.solve(std::min(search.first_cost, most_cost));
  double slope = -0.4;
  for (int solves = 1; solves < search.most_solves; ++solves) {
    if (std::abs(excess(solution)) <= search.nu_tolerance) break;
    const double step = std::clamp(-excess(solution) / slope, -kLongestStep, kLongestStep);
    const double cost = std::min(solution.cost * std::exp(step), most_cost);
    if (cost == solution.cost) break;
    TwoNuSolution next = svm.solve(cost);
    slope = std::min((excess(next) - excess(solution)) / std::log(cost / solution.cost), -0.02);
    solution = std::move(next);
  }
  return solution;
}

}  // namespace flowsieve
