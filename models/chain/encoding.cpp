#include "models/chain/encoding.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "models/chain/simd.h"

namespace flowsieve {
namespace {

float angle_of(float value, float period) {
  const double turns = static_cast<double>(value) / period;
  return static_cast<float>(2 * std::numbers::pi * (turns - std::floor(turns)));
}

float unscaled_coordinate(const Axis& axis, float value, float signed_log) {
  if (axis.scaling == Scaling::kLog) [[likely]] {
    return signed_log;
  }
  if (axis.scaling == Scaling::kLinear) return value;
  const float angle = angle_of(value, *axis.period);
  return axis.scaling == Scaling::kCosine ? std::cos(angle) : std::sin(angle);
}

}  // namespace

std::size_t column_of(const std::string& feature, std::span<const std::string> columns) {
  const auto column = std::ranges::find(columns, feature);
  if (column == columns.end()) throw std::runtime_error("no feature is named '" + feature + "'");
  return column - columns.begin();
}

Embedding::Embedding(std::span<const Axis> axes, std::span<const std::string> columns)
    : axes_(axes.begin(), axes.end()) {
  if (axes.size() > kMaxAxes) throw std::length_error("too many axes for one model");
  for (const Axis& axis : axes) columns_.push_back(column_of(axis.feature, columns));
}

void Embedding::embed(std::span<const float> row, std::span<float> point) const {
  std::array<float, kMaxAxes + simd::kBlock> logs;
  std::fill_n(&logs[size()], simd::kBlock, 0);
  for (std::size_t axis = 0; axis < size(); ++axis) logs[axis] = row[columns_[axis]];
  simd::take_signed_logs(std::span(logs).first(simd::padded(size())));
  for (std::size_t axis = 0; axis < size(); ++axis) {
    point[axis] =
        axes_[axis].factor * unscaled_coordinate(axes_[axis], row[columns_[axis]], logs[axis]);
  }
}

Tokenizer::Tokenizer(std::span<const Pattern> patterns, std::span<const std::string> columns) {
  for (const Pattern& pattern : patterns) {
    lengths_.push_back(pattern.size());
    for (const Term& term : pattern) {
      terms_.push_back({static_cast<std::uint32_t>(column_of(term.feature, columns)), term.shift});
    }
  }
}

void Tokenizer::tokenize(std::span<const float> row, std::span<std::uint32_t> tokens) const {
  constexpr std::uint64_t kMultiplier = 0x9e3779b97f4a7c15;
  auto term = terms_.begin();
  for (std::size_t pattern = 0; pattern < lengths_.size(); ++pattern) {
    std::uint64_t hash = (pattern + 1) * kMultiplier;
    for (std::size_t left = lengths_[pattern]; left > 0; --left, ++term) {
      const std::int64_t value = static_cast<std::int64_t>(row[term->column]) >> term->shift;
      hash = (hash ^ (hash >> 32) ^ static_cast<std::uint64_t>(value)) * kMultiplier;
    }
    tokens[pattern] = static_cast<std::uint32_t>(hash >> 32);
  }
}

}  // namespace flowsieve
