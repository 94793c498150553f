#include "models/chain/simd.h"

#include <algorithm>
#include <numbers>

// Highway compiles this file once for each instruction set.
// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "models/chain/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace flowsieve::simd::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// 2^x for x from −126 to 0, within two ulp. It takes half the steps of Highway's Exp, which also
// serves arguments that a kernel never has.
template <class D>
HWY_INLINE hn::Vec<D> power_of_two(D d, hn::Vec<D> x) {
  const hn::RebindToSigned<D> bits;
  const auto rounder = hn::Set(d, 0x1.8p23F);  // a sum with it has the rounded x in its low bits
  const auto whole = hn::Add(x, rounder);
  const auto fraction = hn::Sub(x, hn::Sub(whole, rounder));
  auto power = hn::Set(d, 0.0013264727F);  // a minimax polynomial for 2^fraction
  HWY_UNROLL(5)
  // NOLINTNEXTLINE(modernize-use-std-numbers): fitted, and only close to ln 2
  for (const float coefficient : {0.009671513F, 0.055507336F, 0.24022242F, 0.693147F, 1.0F})
    power = hn::MulAdd(power, fraction, hn::Set(d, coefficient));
  return hn::BitCast(
      d, hn::Add(hn::BitCast(bits, power), hn::ShiftLeft<23>(hn::BitCast(bits, whole))));
}

float gaussian_sum(std::span<const float> blocks, std::span<const float> point, float gamma) {
  const hn::CappedTag<float, kBlock> d;
  const std::size_t block_size = (point.size() + 1) * kBlock;
  const std::size_t parts = blocks.size() / block_size * (kBlock / hn::Lanes(d));
  const auto part = [&](std::size_t index) {
    const std::size_t first = index * hn::Lanes(d);
    return blocks.data() + first / kBlock * block_size + first % kBlock;
  };
  const auto add_square = [d](auto distance, const float* values, auto coordinate) HWY_ATTR {
    const auto difference = hn::Sub(hn::LoadU(d, values), coordinate);
    return hn::MulAdd(difference, difference, distance);
  };
  const auto scale = hn::Set(d, -gamma * std::numbers::log2e_v<float>);
  auto sum = hn::Zero(d);
  const auto add_kernel = [&](const float* values, auto distance) HWY_ATTR {
    // The floor keeps clear of slow denormal numbers.
    const auto exponent = hn::Max(hn::Mul(distance, scale), hn::Set(d, -80.0F));
    sum = hn::MulAdd(hn::LoadU(d, values + block_size - kBlock), power_of_two(d, exponent), sum);
  };

  // Three parts at a time: each distance is a chain of steps that wait for one another.
  for (std::size_t index = 0; index < parts; index += 3) {
    const float* first = part(index);
    const float* second = part(std::min(index + 1, parts - 1));
    const float* third = part(std::min(index + 2, parts - 1));
    auto to_first = hn::Zero(d);
    auto to_second = hn::Zero(d);
    auto to_third = hn::Zero(d);
    for (std::size_t axis = 0; axis < point.size(); ++axis) {
      const auto coordinate = hn::Set(d, point[axis]);
      to_first = add_square(to_first, first + axis * kBlock, coordinate);
      to_second = add_square(to_second, second + axis * kBlock, coordinate);
      to_third = add_square(to_third, third + axis * kBlock, coordinate);
    }
    add_kernel(first, to_first);
    if (index + 1 < parts) add_kernel(second, to_second);
    if (index + 2 < parts) add_kernel(third, to_third);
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
