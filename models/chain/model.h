// A trained chain as plain data. docs/model-file.md says what each field means.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/flow/observation.h"
#include "models/chain/baseline.h"
#include "models/chain/certificate.h"
#include "models/chain/questions.h"

namespace flowsieve {

inline constexpr std::size_t kMaxStages = 255;
inline constexpr std::size_t kMaxAxes = 64;
inline constexpr std::size_t kMaxPatterns = 256;

// The class of a flow that no stage names. As a label, it is a negative of every stage.
inline constexpr std::string_view kUnknownName = "unknown";

enum class Kernel : std::uint8_t { kGaussian, kMatch };

inline constexpr std::array kKernels{
    Named{Kernel::kGaussian, "gaussian", "a Gaussian kernel"},
    Named{Kernel::kMatch, "match", "the match kernel"},
};
static_assert(in_enum_order(kKernels));

enum class Loss : std::uint8_t { kHinge, kSquaredHinge };

inline constexpr std::array kLosses{
    Named{Loss::kHinge, "hinge", "The loss of the 2ν-SVM"},
    Named{Loss::kSquaredHinge, "squared-hinge",
          "A cousin of it with no ν bounds, in stored models"},
};
static_assert(in_enum_order(kLosses));

enum class Scaling : std::uint8_t { kLinear, kLog, kCosine, kSine };

inline constexpr std::array kScalings{
    Named{Scaling::kLinear, "linear", "The value itself"},
    Named{Scaling::kLog, "log", "ln(1 + |value|), with the value's sign"},
    Named{Scaling::kCosine, "cos", "cos(2π value / period)"},
    Named{Scaling::kSine, "sin", "sin(2π value / period)"},
};
static_assert(in_enum_order(kScalings));

// One coordinate of the space in which the Gaussian kernel measures distance.
struct Axis {
  std::string feature;
  Scaling scaling = Scaling::kLog;
  float factor = 1;
  std::optional<float> period;

  Axis unit() const { return {feature, scaling, 1, period}; }
  friend bool operator==(const Axis&, const Axis&) = default;
};

// Two flows share a token of the match kernel when they agree in every term of its pattern.
struct Term {
  std::string feature;
  std::uint8_t shift = 0;  // low bits to ignore

  // In a pattern's first term: its token is shared with all such patterns of the same shifts, so
  // that a size counts wherever in the window it stands.
  std::optional<bool> anywhere;

  friend bool operator==(const Term&, const Term&) = default;
};
using Pattern = std::vector<Term>;

struct SupportVectors {
  float sigma = 1;
  float nu_positive = 0;  // as reached
  float nu_negative = 0;
  std::vector<float> coefficients;
  std::vector<float> coordinates;         // one vector after another
  std::optional<std::vector<Axis>> axes;  // in place of the model's

  friend bool operator==(const SupportVectors&, const SupportVectors&) = default;
};

// Weights are whole multiples of this, so that their sum is the same on every machine.
inline constexpr float kWeightUnit = 1.0F / 2048;

struct TokenWeights {
  float cost_positive = 0;
  float cost_negative = 0;
  std::vector<std::uint32_t> tokens;
  std::vector<std::int16_t> weights;
  std::optional<float> nu_positive;  // as reached; the squared hinge has none
  std::optional<float> nu_negative;

  friend bool operator==(const TokenWeights&, const TokenWeights&) = default;
};

// The share of a class that the chain found, among flows that the stage was not fitted on.
struct Recall {
  float flows = 0;
  std::optional<float> bytes;

  friend bool operator==(const Recall&, const Recall&) = default;
};

enum class Turn : std::uint8_t { kRhythm, kLast };

inline constexpr std::array kStageTurns{
    Named{Turn::kRhythm, "rhythm", "It reads rhythm, with a Gaussian kernel and axes of its own"},
    Named{Turn::kLast, "last", "It names a flow only if no look names it otherwise"},
};
static_assert(in_enum_order(kStageTurns));

// Fires when its kernel sum plus `bias` is over `threshold`.
struct Stage {
  std::string name;
  bool enabled = true;               // false when no threshold kept its limits
  std::optional<Protocol> protocol;  // the only one that it may fire on
  std::optional<Turn> turn;          // none for a stage that names a flow as soon as it fires
  std::uint64_t training_flows = 0;
  float full_window_share = 0;  // of those, the share that filled their window
  float bias = 0;
  float threshold = 0;
  std::optional<SupportVectors> gaussian;
  std::optional<TokenWeights> match;
  std::optional<Recall> recall;
  std::optional<std::string> advice;  // why it is disabled, and what would help

  bool has_own_axes() const { return gaussian && gaussian->axes; }
  bool reads_rhythm() const { return turn == Turn::kRhythm; }
  friend bool operator==(const Stage&, const Stage&) = default;
};

struct LargeFlowStage {
  std::uint64_t over_bytes = 0;
  Stage stage;

  friend bool operator==(const LargeFlowStage&, const LargeFlowStage&) = default;
};

// A longer window, for the flows that are still unknown. Its stages are for some of the model's
// classes, in the same order.
struct LaterLook {
  Look packets = 0;
  std::vector<Axis> axes;
  std::vector<Pattern> patterns;
  std::vector<Stage> stages;

  friend bool operator==(const LaterLook&, const LaterLook&) = default;
};

struct Model {
  std::optional<Questions> table;  // for a table that is not of flows, in place of the window
  WindowSpec window;               // of the first look
  Kernel kernel = Kernel::kGaussian;
  Loss loss = Loss::kHinge;
  std::uint64_t seed = 0;
  std::uint64_t training_flows = 0;
  std::vector<Axis> axes;         // of the Gaussian kernel, for stages with none of their own
  std::vector<Pattern> patterns;  // of the match kernel
  std::optional<Certificate> certificate;
  std::optional<LargeFlowStage> large_flows;
  std::vector<Stage> stages;  // one for each class
  std::optional<std::vector<LaterLook>> later_looks;
  std::optional<Baseline> baseline;

  friend bool operator==(const Model&, const Model&) = default;
};

// Throws a BadField unless the parts of the model fit each other and this program's limits.
void check_model(const Model& model);

// Null if the model has no such class.
const Stage* find_stage(const Model& model, std::string_view name);

// Whether a certified limit bounds all wrong calls of the class. One on a pair does not.
bool has_certified_limit(const Model& model, std::string_view name);

// Throws if the model is one of a table.
void require_flow_model(const Model& model, const std::string& name);

std::span<const LaterLook> later_looks_of(const Model& model);

// The stages that one kind of look runs, and what they share. It refers to its model.
struct LookParts {
  Look packets;  // kStretch for all the looks at rhythm
  Kernel kernel;
  std::span<const Axis> axes;
  std::span<const Pattern> patterns;
  std::vector<const Stage*> stages;   // in order, enabled or not
  std::vector<std::string> features;  // all that it could read

  std::span<const Axis> axes_of(const SupportVectors& vectors) const {
    return vectors.axes ? *vectors.axes : axes;
  }

  // What its axes and its stages' own measure: each once, with a factor of 1. It stops at one more
  // than kMaxAxes.
  std::vector<Axis> unit_axes() const;

  // Each once.
  std::vector<std::string> features_read() const;
};

// In the order in which they are taken. The large-flow stage leads the first.
std::vector<LookParts> looks_of(const Model& model);

// The names of the features that the model reads of a window or a table, each once.
std::vector<std::string> features_read(const Model& model);

}  // namespace flowsieve
