#include "models/baselines/point_encoder.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "models/chain/encoding.h"
#include "models/tabular/table.h"

namespace flowsieve {
namespace {

// Sizes and counts span many powers of ten. Near zero this changes nothing.
double signed_log(double value) { return std::copysign(std::log1p(std::abs(value)), value); }

}  // namespace

PointEncoder::PointEncoder(const Dataset& dataset, std::span<const std::string> columns,
                           const Rows& training)
    : dataset_(dataset) {
  for (const std::string& name : columns) {
    const std::size_t column = column_of(name, dataset.columns);
    const ColumnSurvey survey = survey_column(dataset, column, training);
    for (const std::string& text : survey.categories) flags_.push_back({column, text});
    if (survey.numbers.empty() || survey.numbers.front() == survey.numbers.back()) continue;
    const auto count = static_cast<double>(survey.numbers.size());
    double mean = 0;
    double variance = 0;
    for (const float number : survey.numbers) mean += signed_log(number) / count;
    for (const float number : survey.numbers) {
      variance += std::pow(signed_log(number) - mean, 2) / count;
    }
    scales_.push_back({column, survey.median(), mean, std::sqrt(variance)});
  }
  if (width() == 0) throw std::runtime_error("no column varies among the rows to train on");
}

Matrix<float> PointEncoder::encode(const Rows& rows) const {
  constexpr double kFarthest = 1e6;  // squares must fit a float
  Matrix<float> points(width(), rows.size());
  for (std::size_t index = 0; index < rows.size(); ++index) {
    auto coordinate = points[index].begin();
    for (const Scale& scale : scales_) {
      const float number =
          cell_at(dataset_, rows[index], scale.column).number.value_or(scale.median);
      const double standard = (signed_log(number) - scale.mean) / scale.deviation;
      *coordinate++ = static_cast<float>(std::clamp(standard, -kFarthest, kFarthest));
    }
    for (const Flag& flag : flags_) {
      const Cell cell = cell_at(dataset_, rows[index], flag.column);
      *coordinate++ = !cell.number && cell.text == flag.text ? 1 : 0;
    }
  }
  return points;
}

}  // namespace flowsieve
