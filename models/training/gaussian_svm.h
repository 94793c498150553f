// SVMs with a Gaussian kernel, solved with LIBSVM.
#pragma once

#include <memory>
#include <vector>

#include <libsvm/svm.h>

#include "models/chain/model.h"
#include "models/dataset/matrix.h"

namespace flowsieve {

// Points in LIBSVM's form. They must outlive any model that is trained on them.
class LibsvmPoints {
 public:
  struct FreeModel {
    void operator()(svm_model* model) const { svm_free_and_destroy_model(&model); }
  };
  using Machine = std::unique_ptr<svm_model, FreeModel>;

  explicit LibsvmPoints(const Matrix<float>& points);

  const svm_node* operator[](std::size_t point) const { return nodes_[point].data(); }

  Machine train(std::vector<double> labels, const svm_parameter& parameters);

 private:
  Matrix<svm_node> nodes_;
};

// For a C-SVC with a Gaussian kernel.
svm_parameter gaussian_parameters(double sigma, double cost);

struct TwoNuProblem {
  Matrix<float> points;  // the positives first
  std::size_t positives = 0;
};

// Each ν is at least the share of its class that violates the margin, and at most the share that
// are support vectors.
struct TwoNuSetting {
  double nu_positive = 0;
  double nu_negative = 0;
  double sigma = 1;
};

struct TwoNuSearch {
  double first_cost = 1;
  double most_cost = 100;  // a smaller ν than this gives is out of reach
  int most_solves = 5;
  double nu_tolerance = 0.05;  // relative
  double solver_tolerance = 1e-3;
};

struct TwoNuSolution {
  SupportVectors vectors;  // with the ν reached; equal points are merged
  float bias = 0;
  double cost = 0;  // C+
};

// Solves the 2ν-SVM. LIBSVM's ν-SVC takes one ν, but its weighted C-SVC solves the two-ν problem
// under other names: a solution with multipliers a has ν± = Σ a± / (C± n±), and since Σ a+ = Σ a−,
// a wanted pair fixes C− / C+. That leaves C+ to search for.
TwoNuSolution solve_two_nu(const TwoNuProblem& problem, const TwoNuSetting& setting,
                           const TwoNuSearch& search = {});

}  // namespace flowsieve
