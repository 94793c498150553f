#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include <rte_meter.h>

#include "core/policy/policy.h"
#include "core/time.h"

namespace flowsieve {

// One rate for all workers, however unevenly the traffic falls on them.
//
// A DPDK meter serves one thread at a time. So workers draw from it in small portions that they
// spend by themselves, and one that finds it taken runs up a small debt instead of waiting.
class Limiter {
 public:
  Limiter(const Treatment& treatment, unsigned workers);

  bool admit(unsigned worker, std::uint32_t bytes, Instant now) {
    std::int64_t& credit = credits_[worker].bytes;
    if (credit < bytes && !draw(credit, bytes, now)) return false;
    credit -= bytes;
    return true;
  }

  // For bytes that pass in any case. Later packets wait until they are paid for.
  void charge(unsigned worker, std::uint32_t bytes) { credits_[worker].bytes -= bytes; }

 private:
  struct alignas(64) Credit {
    std::int64_t bytes = 0;
  };

  bool draw(std::int64_t& credit, std::uint32_t bytes, Instant now);

  std::vector<Credit> credits_;
  std::int64_t portion_;
  std::int64_t quarter_burst_;  // the largest portion, and the greatest debt
  double cycles_per_tick_;
  rte_meter_srtcm_profile profile_{};
  alignas(64) std::atomic_flag taken_;
  rte_meter_srtcm meter_{};
  Instant start_ = Instant::min();
};

// A limiter for each direction of each limited class.
class Limiters {
 public:
  Limiters() = default;

  // A class that is treated as `before` keeps its limiters, so that a reload grants no new burst.
  Limiters(const Policy& policy, unsigned workers, const Limiters& before);

  Limiter& of(ClassId id, std::size_t direction) const {
    return *classes_[index_of(id)].directions[direction];
  }

 private:
  struct Limited {
    Treatment treatment;
    std::array<std::shared_ptr<Limiter>, 2> directions;
  };

  std::vector<Limited> classes_;
};

}  // namespace flowsieve
