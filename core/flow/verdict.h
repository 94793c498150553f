#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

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
    Named{Reason::kPending, "pending", "A look is still to come"},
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
  bool large : 1 = false;  // the large-flow stage expects the flow to grow large
  Look look : 7 = 0;       // that gave it or, for kNoMatch, the last that was taken

  bool pending() const { return reason == Reason::kPending; }
  bool judged() const { return reason == Reason::kMatch || reason == Reason::kNoMatch; }
  friend bool operator==(const Verdict&, const Verdict&) = default;
};

// What the looks so far have found.
struct Finding {
  Verdict verdict;
  bool conclusive = true;  // if not, a later look may still name the flow

  // A name from the earlier look stands only if the later one has none.
  void add(const Verdict& later) {
    conclusive = later.reason == Reason::kMatch;
    if (!conclusive && verdict.reason == Reason::kMatch) return;
    verdict = {later.score, later.class_id, later.reason, verdict.large || later.large, later.look};
  }
};

// Immutable, and so shared by all workers. It runs on them, so it must not allocate, lock or throw.
class Classifier {
 public:
  virtual ~Classifier() = default;

  // Of the first look.
  virtual WindowSpec window() const = 0;

  // In rising order.
  virtual std::span<const Look> later_looks() const { return {}; }

  // Gives kMatch or kNoMatch, for a window that has no `obstacle`.
  virtual Finding first_look(const Observation& window) const = 0;

  // Likewise, or nothing if the flow has shown no more than the look before read.
  virtual std::optional<Verdict> later_look(Look /*look*/, const Trace& /*trace*/) const {
    return std::nullopt;
  }
};

// What keeps a flow from being classified, or trained on.
inline std::optional<Reason> obstacle(const Observation& observation) {
  if (observation.coverage == Coverage::kMidStream) return Reason::kMidStream;
  if (observation.sizes == decltype(observation.sizes){}) return Reason::kNoPayload;
  if (observation.coverage == Coverage::kOneWay) return Reason::kOneWay;
  return std::nullopt;
}

inline Finding take_first_look(const Observation& window, const Classifier& classifier) {
  if (const auto reason = obstacle(window))
    return {{.reason = *reason}, /*conclusive=*/reason != Reason::kNoPayload};
  return classifier.first_look(window);
}

// Takes all the looks that a flow needs, once it has shown all that it will.
inline Verdict judge(const Trace& trace, const Classifier& classifier) {
  Finding finding = take_first_look(trace.window.first(classifier.window().length), classifier);
  for (const Look look : classifier.later_looks()) {
    if (finding.conclusive) break;
    if (const auto verdict = classifier.later_look(look, trace)) finding.add(*verdict);
  }
  return finding.verdict;
}

}  // namespace flowsieve
