#include "models/dataset/dataset.h"

#include <numeric>

#include "core/features/features.h"
#include "models/dataset/flow_table.h"

namespace flowsieve {

Dataset flow_dataset() {
  return {.columns = feature_names(), .features = Matrix<float>(kFeatureCount)};
}

bool add_flow(Dataset& dataset, const FlowRow& row) {
  if (row.label.empty()) {
    ++dataset.unlabelled;
    return false;
  }
  if (obstacle(row.observation)) {
    ++dataset.unclassifiable;
    return false;
  }
  dataset.labels.push_back(dataset.names.add(row.label));
  dataset.features.push_back(features_of(row.observation));
  dataset.filled_window.push_back(row.observation.count == dataset.window.length);
  if (row.start) dataset.starts.push_back(*row.start);
  if (row.has_protocol) dataset.protocols.push_back(row.observation.protocol);
  if (row.bytes) dataset.bytes.push_back(*row.bytes);
  return true;
}

Rows all_rows(const Dataset& dataset) {
  Rows rows(dataset.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

Dataset subset(const Dataset& dataset, std::span<const Row> rows) {
  const auto pick = [&]<typename Column>(const Column& column) {
    Column picked;
    if (!dataset.covers(column)) return picked;
    for (const Row row : rows) picked.push_back(column[row]);
    return picked;
  };
  const auto pick_rows = [&]<typename T>(const Matrix<T>& matrix) {
    Matrix<T> picked(matrix.width());
    for (const Row row : rows) picked.push_back(matrix[row]);
    return picked;
  };
  std::optional<Texts> texts = dataset.texts;
  if (texts) texts->cells = pick_rows(texts->cells);
  return {.window = dataset.window,
          .columns = dataset.columns,
          .features = pick_rows(dataset.features),
          .texts = std::move(texts),
          .names = dataset.names,
          .labels = pick(dataset.labels),
          .filled_window = pick(dataset.filled_window),
          .starts = pick(dataset.starts),
          .protocols = pick(dataset.protocols),
          .bytes = pick(dataset.bytes)};
}

std::vector<std::uint64_t> count_labels(const Dataset& dataset) {
  std::vector<std::uint64_t> counts(dataset.names.size());
  for (const ClassId label : dataset.labels) ++counts[index_of(label)];
  return counts;
}

}  // namespace flowsieve
