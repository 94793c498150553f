// The 2ν-SVM with the match kernel. That kernel counts the tokens that two flows share, so a
// solution is one weight for each token, and a step of the solver costs the same however many flows
// there are. LIBSVM cannot use that, and LIBLINEAR solves another programme: it penalises the bias.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace flowsieve {

// Flows that are alike, and of one class.
struct MatchExample {
  std::span<const std::uint32_t> tokens;  // those that other examples may have too
  float self_match;                       // its kernel with itself
  float own_tokens;                       // the part of that which no other example shares
  std::uint32_t flows;
  bool positive;
};

struct MatchCosts {
  double positive;
  double negative;
};

struct MatchSolution {
  std::vector<float> weights;  // by token
  double bias = 0;

  // Each is at least the share of its class that violates the margin, and at most the share that
  // are support vectors.
  double nu_positive = 0;
  double nu_negative = 0;
};

// Solves the cost-weighted SVM with the hinge loss, which is the 2ν-SVM under other names, as
// gaussian_svm.h explains. Both classes must have examples. `tolerance` is on the scores.
MatchSolution solve_match(std::span<const MatchExample> examples, std::size_t tokens,
                          MatchCosts costs, double tolerance = 0.05);

}  // namespace flowsieve
