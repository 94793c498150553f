#include "models/chain/encoding.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace flowsieve {
namespace {

float angle_of(float value, float period) {
  const double turns = static_cast<double>(value) / period;
  return static_cast<float>(2 * std::numbers::pi * (turns - std::floor(turns)));
}

}  // namespace

std::size_t column_of(const std::string& feature, std::span<const std::string> columns) {
  const auto column = std::ranges::find(columns, feature);
  if (column == columns.end()) throw std::runtime_error("no feature is named '" + feature + "'");
  return column - columns.begin();
}

float coordinate(const Axis& axis, float value) {
  switch (axis.scaling) {
    case Scaling::kLinear: break;
    case Scaling::kLog: return axis.factor * std::copysign(std::log(1 + std::abs(value)), value);
    case Scaling::kCosine: return axis.factor * std::cos(angle_of(value, *axis.period));
    case Scaling::kSine: return axis.factor * std::sin(angle_of(value, *axis.period));
  }
  return axis.factor * value;
}

Embedding::Embedding(std::span<const Axis> axes, std::span<const std::string> columns)
    : axes_(axes.begin(), axes.end()) {
  for (const Axis& axis : axes) columns_.push_back(column_of(axis.feature, columns));
}

void Embedding::embed(std::span<const float> row, std::span<float> point) const {
  for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
    point[axis] = coordinate(axes_[axis], row[columns_[axis]]);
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
