#pragma once

#include <ranges>
#include <string>
#include <vector>

#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include "core/named.h"

namespace flowsieve {

// Each sample belongs to the family that was begun last.
class Exposition {
 public:
  using Labels = std::vector<prometheus::ClientMetric::Label>;

  Exposition& counter(const std::string& name, const char* help) {
    return family(name + "_total", help, prometheus::MetricType::Counter);
  }
  Exposition& gauge(const std::string& name, const char* help) {
    return family(name, help, prometheus::MetricType::Gauge);
  }
  Exposition& family(const std::string& name, const char* help, prometheus::MetricType type) {
    families_.push_back({"flowsieve_" + name, help, type, {}});
    return *this;
  }

  prometheus::ClientMetric& add(auto value, Labels labels = {}) {
    prometheus::ClientMetric& metric = families_.back().metric.emplace_back();
    metric.label = std::move(labels);
    metric.counter.value = metric.gauge.value = static_cast<double>(value);
    return metric;
  }

  void add_by_reason(std::ranges::range auto&& table, const auto& counts) {
    for (const auto& row : table)
      add(counts[index_of(row.value)], {{"reason", std::string(row.name)}});
  }

  std::string text() const {
    const prometheus::TextSerializer serializer;
    return serializer.Serializer::Serialize(families_);
  }

 private:
  std::vector<prometheus::MetricFamily> families_;
};

}  // namespace flowsieve
