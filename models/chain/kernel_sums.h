// The sum of each kernel over a stage's support vectors, laid out for vector instructions.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <boost/align/aligned_allocator.hpp>

#include "models/chain/model.h"
#include "models/chain/simd.h"

namespace flowsieve {

constexpr float gamma_of(float sigma) { return 1 / (2 * sigma * sigma); }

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

// The match kernel is linear in its tokens, so all stages fold into one table from a token to a
// row of weights. A verdict then costs the same however many flows were trained on.
class TokenTable {
 public:
  TokenTable() = default;
  explicit TokenTable(std::span<const TokenWeights* const> stages);

  // Writes each stage's sum, in units of kWeightUnit. `sums` has room for kMaxStages + 1.
  void sum(std::span<const std::uint32_t> tokens, std::span<std::int32_t> sums) const;

 private:
  struct Slot {
    std::uint32_t token = 0;
    std::uint32_t row = 0;  // row 0 is all zeros, and marks a free slot
  };

  std::size_t home_of(std::uint32_t token) const { return token & (slots_.size() - 1); }
  std::size_t slot_of(std::uint32_t token) const;

  std::vector<Slot> slots_;
  std::vector<std::int16_t> weights_;
  std::size_t width_ = 0;
};

}  // namespace flowsieve
