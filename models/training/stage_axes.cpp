#include "models/training/stage_axes.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "core/features/features.h"
#include "models/dataset/cell_values.h"
#include "models/training/options.h"

namespace flowsieve {
namespace {

constexpr double kLeastAxisWeight = 0.01;
constexpr double kMostAxisWeight = 10;

Axis parse_axis(std::string_view term) {
  const std::size_t star = term.find('*');
  const std::optional<double> weight =
      star == std::string_view::npos ? 1 : parse_number(trimmed(term.substr(star + 1)));
  if (!weight || *weight < kLeastAxisWeight || *weight > kMostAxisWeight) {
    throw BadRequest(fmt::format("{} needs a weight from {} to {} after its *", in_quotes(term),
                                 kLeastAxisWeight, kMostAxisWeight));
  }
  std::string feature(trimmed(term.substr(0, star)));
  if (std::ranges::count(feature_names(), feature) == 0) {
    throw BadRequest(fmt::format("{} is no feature of flows; choose from {}", in_quotes(feature),
                                 fmt::join(feature_names(), ", ")));
  }
  return {std::move(feature), Scaling::kLog, static_cast<float>(*weight)};
}

}  // namespace

StageAxes parse_stage_axes(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos || trimmed(text.substr(equals + 1)).empty()) {
    throw BadRequest(in_quotes(text) + " needs a class and its features, as in dns=data1*2,growth");
  }
  StageAxes stage{std::string(trimmed(text.substr(0, equals)))};
  for (const auto term : std::views::split(text.substr(equals + 1), ',')) {
    Axis axis = parse_axis({term.begin(), term.end()});
    if (std::ranges::count(stage.axes, axis.feature, &Axis::feature) > 0)
      throw BadRequest(fmt::format("{} names {} twice", in_quotes(text), axis.feature));
    stage.axes.push_back(std::move(axis));
  }
  return stage;
}

std::vector<std::string> with_stage_features(std::vector<std::string> pool,
                                             std::span<const StageAxes> stages) {
  for (const StageAxes& stage : stages) {
    for (const Axis& axis : stage.axes) {
      if (std::ranges::count(pool, axis.feature) == 0) pool.push_back(axis.feature);
    }
  }
  return pool;
}

}  // namespace flowsieve
