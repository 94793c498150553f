#include "models/chain/kernel_sums.h"

#include <algorithm>
#include <array>
#include <bit>

namespace flowsieve {

GaussianSum::GaussianSum(const SupportVectors& vectors, std::size_t axes)
    : blocks_(simd::padded(vectors.coefficients.size()) * (axes + 1)),
      gamma_(gamma_of(vectors.sigma)) {
  using simd::kBlock;
  for (std::size_t vector = 0; vector < vectors.coefficients.size(); ++vector) {
    const std::size_t first = vector / kBlock * kBlock * (axes + 1) + vector % kBlock;
    for (std::size_t axis = 0; axis < axes; ++axis) {
      blocks_[first + axis * kBlock] = vectors.coordinates[vector * axes + axis];
    }
    blocks_[first + axes * kBlock] = vectors.coefficients[vector];
  }
}

TokenTable::TokenTable(std::span<const TokenWeights* const> stages)
    : width_(simd::padded(stages.size())) {
  std::vector<std::uint32_t> tokens;
  for (const TokenWeights* stage : stages) {
    tokens.insert(tokens.end(), stage->tokens.begin(), stage->tokens.end());
  }
  std::ranges::sort(tokens);
  tokens.erase(std::ranges::unique(tokens).begin(), tokens.end());

  slots_.resize(std::bit_ceil(3 * tokens.size() + 1));
  std::uint32_t rows = 1;
  for (const std::uint32_t token : tokens) slots_[slot_of(token)] = {token, rows++};

  weights_.resize(rows * width_);
  for (std::size_t column = 0; column < stages.size(); ++column) {
    const TokenWeights& stage = *stages[column];
    for (std::size_t entry = 0; entry < stage.tokens.size(); ++entry) {
      weights_[slots_[slot_of(stage.tokens[entry])].row * width_ + column] = stage.weights[entry];
    }
  }
}

std::size_t TokenTable::slot_of(std::uint32_t token) const {
  std::size_t slot = home_of(token);
  while (slots_[slot].row != 0 && slots_[slot].token != token) slot = home_of(slot + 1);
  return slot;
}

void TokenTable::sum(std::span<const std::uint32_t> tokens, std::span<std::int32_t> sums) const {
  for (const std::uint32_t token : tokens) __builtin_prefetch(&slots_[home_of(token)]);
  std::array<const std::int16_t*, kMaxPatterns> rows;
  for (std::size_t index = 0; index < tokens.size(); ++index) {
    rows[index] = weights_.data() + slots_[slot_of(tokens[index])].row * width_;
    __builtin_prefetch(rows[index]);
  }
  simd::sum_rows(std::span(rows).first(tokens.size()), sums.first(width_));
}

}  // namespace flowsieve
