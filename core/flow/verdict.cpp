#include "core/flow/verdict.h"

namespace flowsieve {

std::optional<Reason> obstacle(const Observation& observation) {
  if (observation.coverage == Coverage::kMidStream) return Reason::kMidStream;
  if (observation.sizes == decltype(observation.sizes){}) return Reason::kNoPayload;
  if (observation.coverage == Coverage::kOneWay) return Reason::kOneWay;
  return std::nullopt;
}

Verdict judge(const Observation& observation, const Classifier& classifier) {
  if (const auto reason = obstacle(observation)) return {.reason = *reason};
  return classifier.classify(observation);
}

}  // namespace flowsieve
