// The 2ν-SVM with a Gaussian kernel, solved with LIBSVM.
//
// LIBSVM's ν-SVC takes one ν. Its weighted C-SVC solves the two-ν problem under other names: a
// solution with multipliers a has ν± = Σ a± / (C± n±), and since Σ a+ = Σ a−, a wanted pair fixes
// C− / C+. That leaves C+ to search for.
#pragma once

#include <vector>

#include "models/chain/model.h"
#include "models/dataset/matrix.h"

namespace flowsieve {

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

TwoNuSolution solve_two_nu(const TwoNuProblem& problem, const TwoNuSetting& setting,
                           const TwoNuSearch& search = {});

}  // namespace flowsieve
