#pragma once

#include <array>
#include <cstdint>

#include "core/flow/observation.h"
#include "core/named.h"

namespace flowsieve {

enum class ClassId : std::uint16_t { kUnknown = 0 };

// Tells apart the models that one pipeline has used. Whoever loads them hands these out.
enum class ModelId : std::uint16_t {};
inline constexpr int kModelIdBits = 14;

enum class Reason : std::uint8_t {
  kPending,
  kMatch,
  kNoMatch,
  kMidStream,
  kNoPayload,
  kOneWay,
  kEvicted,
};

inline constexpr std::array kReasons{
    Named{Reason::kPending, "pending", "The window is still open"},
    Named{Reason::kMatch, "match", "A stage fired"},
    Named{Reason::kNoMatch, "no-match", "No stage fired"},
    Named{Reason::kMidStream, "mid-stream", "Its start was not seen, or not all of it"},
    Named{Reason::kNoPayload, "no-payload", "No payload in the window"},
    Named{Reason::kOneWay, "one-way", "TCP seen in one direction only"},
    Named{Reason::kEvicted, "evicted", "Dropped from a full table before its window closed"},
};
static_assert(in_enum_order(kReasons));

constexpr std::string_view name_of(Reason reason) { return kReasons[index_of(reason)].name; }

struct Verdict {
  float score = 0;  // by how much the stage fired or, for kNoMatch, the closest one missed
  ClassId class_id = ClassId::kUnknown;
  Reason reason = Reason::kPending;
  bool large = false;  // the large-flow stage expects the flow to grow large

  bool pending() const { return reason == Reason::kPending; }
  bool judged() const { return reason == Reason::kMatch || reason == Reason::kNoMatch; }
  friend bool operator==(const Verdict&, const Verdict&) = default;
};

// Immutable, and so shared by all workers.
class Classifier {
 public:
  virtual ~Classifier() = default;

  virtual WindowSpec window() const = 0;

  // Gives kMatch or kNoMatch for an observation that has no `obstacle`. It runs on workers, so it
  // must not allocate, lock or throw.
  virtual Verdict classify(const Observation& observation) const = 0;
};

// What keeps a flow from being classified, or trained on.
inline std::optional<Reason> obstacle(const Observation& observation) {
  if (observation.coverage == Coverage::kMidStream) return Reason::kMidStream;
  if (observation.sizes == decltype(observation.sizes){}) return Reason::kNoPayload;
  if (observation.coverage == Coverage::kOneWay) return Reason::kOneWay;
  return std::nullopt;
}

inline Verdict judge(const Observation& observation, const Classifier& classifier) {
  if (const auto reason = obstacle(observation)) return {.reason = *reason};
  return classifier.classify(observation);
}

}  // namespace flowsieve
