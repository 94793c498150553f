#include "models/chain/encoding.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace flowsieve {
namespace {

float angle_of(float value, float period) {
  const double turns = static_cast<double>(value) / period;
  return static_cast<float>(2 * std::numbers::pi * (turns - std::floor(turns)));
}

float log_of_one_more(float magnitude) { return std::log(1 + magnitude); }

// Most features are small whole numbers, whose logarithms are looked up.
const auto kLogs = [] {
  std::array<float, 8192> logs;
  for (std::size_t whole = 0; whole < logs.size(); ++whole)
    logs[whole] = log_of_one_more(static_cast<float>(whole));
  return logs;
}();

float signed_log(float value) {
  const float magnitude = std::abs(value);
  const int whole = magnitude < kLogs.size() ? static_cast<int>(magnitude) : 0;
  const bool listed = static_cast<float>(whole) == magnitude;
  return std::copysign(listed ? kLogs[whole] : log_of_one_more(magnitude), value);
}

float unscaled_coordinate(const Axis& axis, float value) {
  if (axis.scaling == Scaling::kLog) [[likely]] {
    return signed_log(value);
  }
  if (axis.scaling == Scaling::kLinear) return value;
  const float angle = angle_of(value, *axis.period);
  return axis.scaling == Scaling::kCosine ? std::cos(angle) : std::sin(angle);
}

constexpr std::uint64_t kTokenMultiplier = 0x9e3779b97f4a7c15;

// Patterns with the same number share their tokens.
std::uint64_t number_of(const Pattern& pattern, std::size_t place) {
  if (pattern.empty() || pattern.front().anywhere != true) return place + 1;
  std::uint64_t number = kMaxPatterns;
  for (const Term& term : pattern) number = 32 * number + term.shift;
  return number;
}

}  // namespace

std::size_t column_of(const std::string& feature, std::span<const std::string> columns) {
  const auto column = std::ranges::find(columns, feature);
  if (column == columns.end()) throw std::runtime_error("no feature is named '" + feature + "'");
  return column - columns.begin();
}

Embedding::Embedding(std::span<const Axis> axes, std::span<const std::string> columns)
    : axes_(axes.begin(), axes.end()) {
  for (const Axis& axis : axes) columns_.push_back(column_of(axis.feature, columns));
}

void Embedding::embed(std::span<const float> row, std::span<float> point) const {
  for (std::size_t axis = 0; axis < size(); ++axis)
    point[axis] = axes_[axis].factor * unscaled_coordinate(axes_[axis], row[columns_[axis]]);
}

Tokenizer::Tokenizer(std::span<const Pattern> patterns, std::span<const std::string> columns) {
  for (const Pattern& pattern : patterns) {
    patterns_.push_back({number_of(pattern, patterns_.size()) * kTokenMultiplier, pattern.size()});
    for (const Term& term : pattern) {
      terms_.push_back({static_cast<std::uint32_t>(column_of(term.feature, columns)), term.shift});
    }
  }
}

void Tokenizer::tokenize(std::span<const float> row, std::span<std::uint32_t> tokens) const {
  auto term = terms_.begin();
  for (std::size_t pattern = 0; pattern < patterns_.size(); ++pattern) {
    std::uint64_t hash = patterns_[pattern].seed;
    for (std::size_t left = patterns_[pattern].length; left > 0; --left, ++term) {
      const std::int64_t value = static_cast<std::int64_t>(row[term->column]) >> term->shift;
      hash = (hash ^ (hash >> 32) ^ static_cast<std::uint64_t>(value)) * kTokenMultiplier;
    }
    tokens[pattern] = static_cast<std::uint32_t>(hash >> 32);
  }
}

}  // namespace flowsieve
