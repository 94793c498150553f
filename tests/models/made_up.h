// Flows and models whose truth is known.
#pragma once

#include <random>

#include "models/chain/chain.h"
#include "models/dataset/dataset.h"
#include "models/dataset/flow_table.h"
#include "models/training/options.h"

namespace flowsieve::test {

inline Observation flow_of(const std::vector<int>& sizes, Protocol protocol = Protocol::kTcp) {
  Observation observation{.count = static_cast<std::uint8_t>(sizes.size()), .protocol = protocol};
  std::ranges::copy(sizes, observation.sizes.begin());
  return observation;
}

inline Verdict verdict_of(const Chain& chain, const std::vector<int>& sizes,
                          Protocol protocol = Protocol::kTcp) {
  return judge({flow_of(sizes, protocol)}, chain);
}

// Flows of two data packets, one a minute unless a time is given.
struct Flows {
  Flows() { dataset.window = {WindowKind::kData, 2}; }

  void add(std::string_view label, const Observation& observation, std::optional<Time> start = {},
           std::uint64_t bytes = 0) {
    add_flow(dataset, {.observation = observation,
                       .has_protocol = true,
                       .label = label,
                       .start = start.value_or(Time{std::chrono::minutes(dataset.size())}),
                       .bytes = bytes});
  }

  Dataset dataset;
};

inline TrainOptions options_for(Kernel kernel, std::vector<LimitRequest> limits = {}) {
  return {.features = {"data1", "data2"}, .limits = std::move(limits), .kernel = kernel};
}

// Scores exp(−(data1 − centre)² / 200) − 0.5, so it fires within 11 bytes of the centre.
inline Stage stage_around(const std::string& name, float centre) {
  return {.name = name,
          .bias = -0.5F,
          .gaussian = SupportVectors{.sigma = 10, .coefficients = {1}, .coordinates = {centre}}};
}

inline Model model_of(std::vector<Stage> stages) {
  return {.window = {WindowKind::kData, 2},
          .axes = {{"data1", Scaling::kLinear}},
          .stages = std::move(stages)};
}

}  // namespace flowsieve::test
