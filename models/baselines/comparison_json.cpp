#include <nlohmann/json.hpp>

#include "models/baselines/comparison.h"
#include "models/evaluation/summary.h"

namespace flowsieve {

std::string comparison_json(const Comparison& comparison) {
  using Json = nlohmann::ordered_json;
  Json document{{"training_rows", comparison.training_rows},
                {"test_rows", comparison.test_rows},
                {"split", comparison.split},
                {"methods", Json::array()}};
  for (const MethodResult& result : comparison.results) {
    Json method{{"name", result.name},
                {"training_rows", result.training_rows},
                {"sampled", result.training_rows < comparison.training_rows},
                {"training_seconds", result.training_seconds},
                {"prediction_seconds", result.prediction_seconds},
                {"note", result.note}};
    method.update(Json::parse(evaluation_json(result.evaluation)));
    method.erase("model");
    document["methods"].push_back(std::move(method));
  }
  return document.dump(1) + '\n';
}

}  // namespace flowsieve
