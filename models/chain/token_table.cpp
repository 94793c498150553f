#include "models/chain/token_table.h"

#include <algorithm>
#include <array>
#include <bit>

#include "models/chain/simd.h"

namespace flowsieve {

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
