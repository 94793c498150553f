#include "models/chain/simd.h"

// Highway compiles this file once for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/chain/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace flowsieve::simd::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace {

namespace hn = hwy::HWY_NAMESPACE;

float gaussian_sum(std::span<const float> blocks, std::span<const float> point, float gamma) {
  const hn::CappedTag<float, kBlock> d;
  const auto least_exponent = hn::Set(d, -60.0F);  // keeps clear of slow denormal numbers
  auto sum = hn::Zero(d);
  for (std::size_t block = 0; block < blocks.size(); block += (point.size() + 1) * kBlock) {
    for (std::size_t lane = 0; lane < kBlock; lane += hn::Lanes(d)) {
      const float* values = blocks.data() + block + lane;
      auto distance = hn::Zero(d);
      for (const float coordinate : point) {
        const auto difference = hn::Sub(hn::LoadU(d, values), hn::Set(d, coordinate));
        distance = hn::MulAdd(difference, difference, distance);
        values += kBlock;
      }
      const auto exponent = hn::Max(hn::Mul(distance, hn::Set(d, -gamma)), least_exponent);
      sum = hn::MulAdd(hn::LoadU(d, values), hn::Exp(d, exponent), sum);
    }
  }
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

void sum_rows(std::span<const std::int16_t* const> rows, std::span<std::int32_t> sums) {
  const hn::CappedTag<std::int32_t, kBlock> wide;
  const hn::Rebind<std::int16_t, decltype(wide)> narrow;
  for (std::size_t lane = 0; lane < sums.size(); lane += hn::Lanes(wide)) {
    auto sum = hn::Zero(wide);
    for (const std::int16_t* row : rows) {
      sum = hn::Add(sum, hn::PromoteTo(wide, hn::LoadU(narrow, row + lane)));
    }
    hn::StoreU(sum, wide, sums.data() + lane);
  }
}

}  // namespace
}  // namespace flowsieve::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flowsieve::simd {

HWY_EXPORT(gaussian_sum);
HWY_EXPORT(sum_rows);

float gaussian_sum(std::span<const float> blocks, std::span<const float> point, float gamma) {
  return HWY_DYNAMIC_DISPATCH(gaussian_sum)(blocks, point, gamma);
}

void sum_rows(std::span<const std::int16_t* const> rows, std::span<std::int32_t> sums) {
  HWY_DYNAMIC_DISPATCH(sum_rows)(rows, sums);
}

}  // namespace flowsieve::simd
#endif
