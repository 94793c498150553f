#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "core/time.h"

namespace flowsieve {

// Makes steady time out of a capture's timestamps, which may jitter, step back or jump.
class ReplayClock {
 public:
  // A file that starts before the last one ended is another recording: no flow carries over.
  void begin_file(Time first) {
    if (first + kOverlap >= latest_) return;
    now_ += kLongerThanAnyTimeout;
    latest_ = first;
    before_step_.reset();
  }

  Instant advance(Time time) {
    if (time >= latest_ && time - latest_ <= kJitter) [[likely]] {
      now_ += time - latest_;
      latest_ = time;
      return now_;
    }
    if (abs(time - latest_) > kJitter) step_to(time);
    now_ += std::clamp(time - latest_, Duration::zero(), kLongerThanAnyTimeout);
    latest_ = std::max(latest_, time);
    return now_;
  }

 private:
  static constexpr Duration kOverlap = std::chrono::seconds{1};
  static constexpr Duration kJitter = std::chrono::seconds{10};
  static constexpr Duration kLongerThanAnyTimeout = kLongestTimeout + std::chrono::seconds{1};

  // Coming back from a stray timestamp in the past is no time passing.
  void step_to(Time time) {
    if (before_step_ && abs(time - *before_step_) <= kJitter) {
      std::swap(latest_, *before_step_);
    } else if (time < latest_) {
      before_step_ = std::exchange(latest_, time);
    }
  }

  Instant now_;
  Time latest_;
  std::optional<Time> before_step_;
};

}  // namespace flowsieve
