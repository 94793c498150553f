// What the user asks of training.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "models/chain/model.h"
#include "models/dataset/dataset.h"

namespace flowsieve {

enum class Selection : std::uint8_t { kFull, kSmooth, kNone };

inline constexpr std::array kSelections{
    Named{Selection::kFull, "full", "Choose among log scales and scales that tell exact sizes"},
    Named{Selection::kSmooth, "smooth", "Choose among log scales, which travel better"},
    Named{Selection::kNone, "none", "Take the whole pool, on a log scale"},
};
static_assert(in_enum_order(kSelections));

inline constexpr std::array<Look, 2> kDefaultLooks{6, 16};

// A limit as the user wrote it.
struct LimitRequest {
  Rate rate = Rate::kFar;
  std::string subject;  // empty for every class, CLASS, or TRUE:CALLED
  double at_most = 0;
};

// Features that the user gives one class's stage, in place of those that training would choose.
struct StageAxes {
  std::string name;
  std::vector<Axis> axes;
};

struct LargeFlowRequest {
  std::uint64_t over_bytes = 0;
  double fdr = 0.2;
};

struct TrainOptions {
  std::vector<std::string> classes;              // empty for every label
  std::vector<std::string> first;                // the classes that the chain must begin with
  std::vector<std::string> features{"default"};  // the candidates, by name or by the word for a set
  std::vector<Look> looks;  // rising, and cut to the data set's window; empty for one look at that

  // The classes that a look at rhythm names. By default `rtp`, if the flows allow it.
  std::optional<std::vector<std::string>> by_rhythm;
  std::vector<StageAxes> stage_axes;
  std::optional<Questions> table;  // those that the data set answers, if it is not of flows
  std::vector<LimitRequest> limits;
  std::optional<LargeFlowRequest> large_flows;
  std::size_t given_tuning = 0;    // the data set ends with this many rows to tune on,
  std::size_t given_held_out = 0;  // and then this many to certify on; 0 leaves it to the split
  std::optional<Kernel> kernel;    // by default the one that does better
  Selection selection = Selection::kFull;
  // Every support vector slows every verdict, so this many more must gain a point of recall.
  std::uint32_t vectors_per_point = 1000;
  Rule rule = Rule::kCertified;
  double confidence = 0.95;
  bool drift_margin = true;
  bool full_windows = true;  // certify each limit over the flows that fill their window, too
  std::uint64_t seed = 1;

  // Called often, by one thread at a time.
  std::function<void(double share_done, std::string_view activity)> progress = [](auto...) {};

  Look first_look(const Dataset& dataset) const {
    return looks.empty() ? dataset.window.length : std::min(looks.front(), dataset.window.length);
  }

  // Whether the flow is still open at its first look, so that policy can reach it.
  bool fills_window(const Dataset& dataset, Row row) const {
    return !dataset.of_flows() || dataset.windows[row].count >= first_look(dataset);
  }
};

// The options contradict each other or the data.
class BadRequest : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class TooFewFlows : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// These throw BadRequest.
double parse_percent(std::string_view text);                 // 0.4%
LimitRequest parse_limit(Rate rate, std::string_view text);  // tls:http=0.05%
StageAxes parse_stage_axes(std::string_view text);           // dns=data1*2,growth

}  // namespace flowsieve
