// Made-up recordings with the faults of real ones, and fresh flows that show a model's true rates.
#pragma once

#include <array>
#include <cmath>
#include <functional>
#include <ostream>
#include <random>

#include <fmt/core.h>

#include "models/chain/chain.h"
#include "models/dataset/dataset.h"
#include "models/dataset/flow_table.h"
#include "models/training/trainer.h"

namespace flowsieve::test {

// Flows of six log-normal sizes. The class is `voice`, and every other flow is `other`.
class Recording {
 public:
  // How far from voice an app's sizes lie, in logarithms. Each size spreads by 0.3.
  static constexpr double kVoice = 0, kLookAlike = 0.3, kDistinct = 0.55, kFar = 1.2;

  explicit Recording(unsigned seed) : random_(seed) { dataset.window = {WindowKind::kData, 6}; }

  Observation draw(double app, std::uint8_t packets = 6) {
    Observation flow{.count = packets};
    for (std::size_t at = 0; at < packets; ++at) {
      const auto size = std::lognormal_distribution(5.5 + app, 0.3)(random_);
      flow.sizes[at] = static_cast<std::int32_t>(at % 2 == 0 ? size : -size);
    }
    return flow;
  }

  // Three flows in ten are voice.
  double voice_or(double app) { return below(10) < 3 ? kVoice : app; }
  unsigned below(unsigned count) { return random_() % count; }

  void add(double app, const Observation& flow, std::optional<unsigned> host = {}) {
    FlowRow row{
        .observation = flow, .has_protocol = true, .label = app == kVoice ? "voice" : "other"};
    if (timed && dataset.size() % 1000 >= untimed_in_1000)
      row.start = Time{std::chrono::seconds(30 * dataset.size())};
    if (host) row.client = fmt::format("host {}", *host);
    add_flow(dataset, row);
  }
  void add(double app, std::optional<unsigned> host = {}) { add(app, draw(app), host); }

  Dataset dataset;
  bool timed = true;
  unsigned untimed_in_1000 = 0;

 private:
  std::mt19937 random_;
};

struct InputKind {
  std::string_view name;
  std::function<void(Recording&, unsigned flows)> record;
  std::function<double(Recording&)> fresh_negative;  // its app; all fresh flows fill their window

  friend std::ostream& operator<<(std::ostream& out, const InputKind& kind) {
    return out << kind.name;
  }
};

inline void record_independent(Recording& to, unsigned flows) {
  while (to.dataset.size() < flows) to.add(to.voice_or(Recording::kDistinct));
}

inline void record_in_turn(Recording& to, unsigned flows) {
  while (to.dataset.size() < flows)
    to.add(to.voice_or(2 * to.dataset.size() < flows ? Recording::kLookAlike : Recording::kFar));
}

// Each host has one exchange, whose sizes move by up to `jitter` bytes.
inline void record_repeats(Recording& to, unsigned flows, bool named, unsigned jitter = 0,
                           double other = Recording::kLookAlike) {
  std::vector<std::pair<double, Observation>> hosts(flows / 60);
  for (auto& [app, exchange] : hosts) exchange = to.draw(app = to.voice_or(other));
  while (to.dataset.size() < flows) {
    const unsigned host = to.below(hosts.size());
    auto [app, flow] = hosts[host];
    for (std::size_t at = 0; at < flow.count; ++at)
      flow.sizes[at] += static_cast<int>(to.below(jitter + 1));
    to.add(app, flow, named ? std::optional(host) : std::nullopt);
  }
}

inline void record_one_busy_host(Recording& to, unsigned flows, unsigned others) {
  while (to.dataset.size() < flows) {
    const bool busy = to.below(100) < 96;
    to.add(to.voice_or(busy ? Recording::kFar : Recording::kLookAlike),
           busy ? 0 : 1 + to.below(others));
  }
}

inline void record_copies(Recording& to, unsigned flows, unsigned copies) {
  to.timed = false;
  while (to.dataset.size() < flows) {
    const double app = to.voice_or(Recording::kDistinct);
    const Observation flow = to.draw(app);
    for (unsigned copy = 0; copy < copies; ++copy) to.add(app, flow);
  }
}

inline std::vector<InputKind> input_kinds() {
  const auto distinct = [](Recording& /*from*/) { return Recording::kDistinct; };
  const auto look_alike = [](Recording& /*from*/) { return Recording::kLookAlike; };
  const auto either = [](Recording& from) {
    return from.below(2) == 0 ? Recording::kLookAlike : Recording::kFar;
  };
  return {
      {"Independent", record_independent, distinct},
      {"IndependentFromManyHosts",
       [](Recording& to, unsigned flows) {
         while (to.dataset.size() < flows) to.add(to.voice_or(Recording::kDistinct), to.below(100));
       },
       distinct},
      {"AppsInTurn", record_in_turn, either},
      {"AppsInTurnWithSomeTimesMissing",
       [](Recording& to, unsigned flows) {
         to.untimed_in_1000 = 5;
         record_in_turn(to, flows);
       },
       either},
      {"HostsThatRepeat", [](Recording& to, unsigned flows) { record_repeats(to, flows, true); },
       look_alike},
      {"HostsThatRepeatRoughly",
       [](Recording& to, unsigned flows) { record_repeats(to, flows, true, 8); }, look_alike},
      {"HostsThatRepeatWithoutTimes",
       [](Recording& to, unsigned flows) {
         to.timed = false;
         record_repeats(to, flows, true);
       },
       look_alike},
      {"UnnamedHostsThatRepeat",
       [](Recording& to, unsigned flows) { record_repeats(to, flows, false); }, look_alike},
      {"HostsThatRepeatRoughlyAndDifferMore",
       [](Recording& to, unsigned flows) {
         record_repeats(to, flows, true, 8, Recording::kDistinct);
       },
       distinct},
      {"OneBusyHostAmongMany",
       [](Recording& to, unsigned flows) { record_one_busy_host(to, flows, 60); }, look_alike},
      {"OneBusyHostAmongFew",
       [](Recording& to, unsigned flows) { record_one_busy_host(to, flows, 5); }, look_alike},
      {"MostlyShortFlows",
       [](Recording& to, unsigned flows) {
         while (to.dataset.size() < flows) {
           const bool brief = to.below(100) < 94;
           const double app = to.voice_or(brief ? Recording::kFar : Recording::kLookAlike);
           to.add(app, to.draw(app, brief ? 2 : 6));
         }
       },
       look_alike},
      {"ShortFlowsBesideHostsThatRepeat",
       [](Recording& to, unsigned flows) {
         record_repeats(to, flows / 2, true);
         while (to.dataset.size() < flows) {
           const double app = to.voice_or(Recording::kFar);
           to.add(app, to.draw(app, 2), to.below(flows / 6));
         }
       },
       look_alike},
      {"EveryRowTwice", [](Recording& to, unsigned flows) { record_copies(to, 2 * flows, 2); },
       distinct},
      {"EveryRowTenTimes", [](Recording& to, unsigned flows) { record_copies(to, 10 * flows, 10); },
       distinct},
  };
}

struct TrainingResults {
  unsigned declined = 0;  // no model, or the class disabled
  unsigned broken = 0;
  double highest_far = 0;
  double recall = 0;  // the mean of those that were not declined
};

// As `train --classes voice --far 1%` would, once for each seed.
inline TrainingResults train_on(const InputKind& kind, Kernel kernel, unsigned flows,
                                unsigned seeds) {
  constexpr double kLimit = 0.01;
  constexpr int kFresh = 20'000;
  TrainingResults results;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    Recording recording(seed);
    kind.record(recording, flows);
    const TrainOptions options{
        .classes = {"voice"}, .limits = {{Rate::kFar, "", kLimit}}, .kernel = kernel};
    Model model;
    try {
      model = train_model(recording.dataset, options);
    } catch (const TooFewFlows&) {
      model.stages = {{.enabled = false}};
    }
    if (!model.stages.front().enabled) {
      ++results.declined;
      continue;
    }
    ClassNames names;
    const Chain chain(model, names);
    const auto called = [&](double app) {
      return judge({recording.draw(app)}, chain).reason == Reason::kMatch ? 1.0 / kFresh : 0;
    };
    double far = 0;
    for (int flow = 0; flow < kFresh; ++flow) {
      far += called(kind.fresh_negative(recording));
      results.recall += called(Recording::kVoice);
    }
    results.broken += far > kLimit;
    results.highest_far = std::max(results.highest_far, far);
  }
  results.recall /= std::max(seeds - results.declined, 1U);
  return results;
}

}  // namespace flowsieve::test
