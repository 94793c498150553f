#pragma once

#include <span>
#include <vector>

#include <boost/align/aligned_allocator.hpp>

#include "models/chain/model.h"
#include "models/chain/simd.h"

namespace flowsieve {

constexpr float gamma_of(float sigma) { return 1 / (2 * sigma * sigma); }

// A stage's support vectors, laid out for vector instructions.
class GaussianSum {
 public:
  GaussianSum(const SupportVectors& vectors, std::size_t axes);

  float at(std::span<const float> point) const {
    return simd::gaussian_sum(blocks_, point, gamma_);
  }

 private:
  std::vector<float, boost::alignment::aligned_allocator<float, 64>> blocks_;  // on cache lines
  float gamma_;
};

}  // namespace flowsieve
