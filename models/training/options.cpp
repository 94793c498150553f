#include "models/training/options.h"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

#include "core/features/features.h"
#include "models/dataset/cell_values.h"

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

double parse_percent(std::string_view text) {
  constexpr double kLeast = 1e-6;
  const std::string_view bare = trimmed(text);
  const auto number =
      bare.ends_with('%') ? parse_number(bare.substr(0, bare.size() - 1)) : std::nullopt;
  if (!number || *number < kLeast || *number >= 100) {
    throw BadRequest(fmt::format(
        "{} is not a percentage above 0% and below 100%; write one with its sign, such as 0.4%",
        in_quotes(text)));
  }
  return *parse_number(fmt::format("{:.12g}", *number / 100));  // 0.7% is 0.007, not 0.00699...
}

LimitRequest parse_limit(Rate rate, std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) return {rate, "", parse_percent(text)};
  const std::string_view subject = trimmed(text.substr(0, equals));
  if (subject.empty()) throw BadRequest(in_quotes(text) + " names no class before its =");
  return {rate, std::string(subject), parse_percent(text.substr(equals + 1))};
}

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

}  // namespace flowsieve
