// The inner loops of inference, in the widest instruction set that the processor has.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace flowsieve::simd {

// Data is padded to this many lanes, whatever the instruction set.
inline constexpr std::size_t kBlock = 16;

constexpr std::size_t padded(std::size_t count) { return (count + kBlock - 1) / kBlock * kBlock; }

// Σ coefficient · exp(−gamma · |vector − point|²). A block holds kBlock values of each coordinate
// in turn, and then kBlock coefficients.
float gaussian_sum(std::span<const float> blocks, std::span<const float> point, float gamma);

// Adds up rows of `sums.size()` weights each, which is a multiple of kBlock.
void sum_rows(std::span<const std::int16_t* const> rows, std::span<std::int32_t> sums);

}  // namespace flowsieve::simd
