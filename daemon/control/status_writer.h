#pragma once

#include <string>
#include <utility>
#include <vector>

#include <nlohmann/json.hpp>
#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>

#include "core/named.h"

namespace flowsieve {

// A count for each value of one label. In `status` it is an object with those values as keys.
struct Breakdown {
  // Of a table of reasons, with the counts in the order of its enum.
  static Breakdown by_reason(const auto& reasons, const auto& counts) {
    Breakdown all{"reason"};
    for (const auto& row : reasons) all.counts.emplace_back(row.name, counts[index_of(row.value)]);
    return all;
  }

  const char* label;
  std::vector<std::pair<std::string, std::uint64_t>> counts;
};

// Writes each value into the result of `status`, and into the metrics if they are wanted. A key is
// a JSON pointer below this writer's place. A metric's name lacks the prefix, and it is a counter
// if the name ends in `_total` and otherwise a gauge.
class StatusWriter {
 public:
  using Json = nlohmann::ordered_json;

  // `metrics` may be null.
  StatusWriter(Json& status, prometheus::Registry* metrics) : status_(status), metrics_(metrics) {}

  // A writer for the object at `key`, whose metrics have these labels too.
  StatusWriter at(const std::string& key, const prometheus::Labels& labels = {}) const {
    StatusWriter inner = *this;
    inner.place_ += key;
    inner.labels_.insert(labels.begin(), labels.end());
    return inner;
  }

  StatusWriter with(const prometheus::Labels& labels) const { return at("", labels); }
  StatusWriter without_metrics() const { return StatusWriter(status_, nullptr).at(place_); }

  void row(const char* key, const auto& value, const char* name, const char* help) const {
    field(key, value);
    metric(value, name, help);
  }

  // For `status` alone.
  void field(const std::string& key, Json value) const {
    status_[Json::json_pointer(place_ + key)] = std::move(value);
  }

  void field(const std::string& key, const Breakdown& all) const {
    for (const auto& [name, count] : all.counts) at(key).field('/' + name, count);
  }

  // For the metrics alone.
  void metric(auto value, std::string_view name, const char* help) const {
    if (metrics_ == nullptr) return;
    const auto number = static_cast<double>(value);
    name.ends_with("_total") ? series(prometheus::BuildCounter(), name, help).Increment(number)
                             : series(prometheus::BuildGauge(), name, help).Set(number);
  }

  void metric(const Breakdown& all, std::string_view name, const char* help) const {
    for (const auto& [value, count] : all.counts)
      with({{all.label, value}}).metric(count, name, help);
  }

  // The last of `counts` is for what lies above every bound.
  void histogram(const std::vector<double>& bounds, const std::vector<double>& counts, double sum,
                 const char* name, const char* help) const {
    if (metrics_ != nullptr)
      series(prometheus::BuildHistogram(), name, help, bounds).ObserveMultiple(counts, sum);
  }

 private:
  template <typename Metric>
  Metric& series(prometheus::detail::Builder<Metric> builder, std::string_view name,
                 const char* help, const auto&... arguments) const {
    builder.Name("flowsieve_" + std::string(name)).Help(help);
    return builder.Register(*metrics_).Add(labels_, arguments...);
  }

  Json& status_;
  prometheus::Registry* metrics_;
  std::string place_;
  prometheus::Labels labels_;
};

}  // namespace flowsieve
