#include "models/dataset/dataset.h"

#include <algorithm>
#include <numeric>

#include "core/features/features.h"
#include "models/dataset/flow_table.h"

namespace flowsieve {

std::uint64_t hash_of(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

void add_labelled(Dataset& dataset, std::string_view label, std::optional<Time> start,
                  Origin origin, std::uint64_t bytes) {
  dataset.labels.push_back(dataset.names.add(label));
  dataset.starts.push_back(start.value_or(kNoStart));
  const std::array<std::uint64_t, 5> rest{
      origin.identity, index_of(dataset.labels.back()), origin.client.value_or(0), bytes,
      static_cast<std::uint64_t>(dataset.starts.back().time_since_epoch().count())};
  origin.identity = hash_of(std::as_bytes(std::span(rest)), origin.exchange);
  dataset.origins.push_back(origin);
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
  const Observation& flow = row.observation;
  Origin origin{.exchange = hash_of(std::as_bytes(std::span(flow.sizes).first(flow.count)),
                                    index_of(flow.protocol)),
                .identity = row.connection,
                .answered = flow.protocol == Protocol::kTcp || std::ranges::min(flow.sizes) < 0,
                .midway = row.joined};
  if (!row.client.empty()) origin.client = hash_of(std::as_bytes(std::span(row.client)));
  add_labelled(dataset, row.label, row.start, origin, row.bytes.value_or(0));
  dataset.windows.push_back(flow);
  dataset.datagrams.emplace_back(row.datagrams.begin(), row.datagrams.end());
  if (row.has_protocol) dataset.protocols.push_back(flow.protocol);
  if (row.bytes) dataset.bytes.push_back(*row.bytes);
  return true;
}

void shorten_windows(Dataset& dataset, std::uint8_t length) {
  if (length >= dataset.window.length) return;
  dataset.window.length = length;
  for (Observation& window : dataset.windows) window = window.first(length);
}

void tabulate(Dataset& dataset) {
  dataset.columns = feature_names();
  dataset.features = Matrix<float>(kFeatureCount);
  for (const Observation& window : dataset.windows) dataset.features.push_back(features_of(window));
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
    if (!dataset.covers(matrix)) return picked;
    for (const Row row : rows) picked.push_back(matrix[row]);
    return picked;
  };
  std::optional<Texts> texts = dataset.texts;
  if (texts) texts->cells = pick_rows(texts->cells);
  return {.window = dataset.window,
          .windows = pick(dataset.windows),
          .datagrams = pick(dataset.datagrams),
          .columns = dataset.columns,
          .features = pick_rows(dataset.features),
          .texts = std::move(texts),
          .names = dataset.names,
          .labels = pick(dataset.labels),
          .starts = pick(dataset.starts),
          .origins = pick(dataset.origins),
          .protocols = pick(dataset.protocols),
          .bytes = pick(dataset.bytes)};
}

std::vector<std::uint64_t> count_labels(const Dataset& dataset, std::span<const Row> rows) {
  std::vector<std::uint64_t> counts(dataset.names.size());
  for (const Row row : rows) ++counts[index_of(dataset.labels[row])];
  return counts;
}

}  // namespace flowsieve
