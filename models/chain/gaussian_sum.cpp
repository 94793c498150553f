#include "models/chain/gaussian_sum.h"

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

}  // namespace flowsieve
