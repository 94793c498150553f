#include "daemon/dataplane/limiter.h"

#include <algorithm>
#include <stdexcept>

#include <rte_cycles.h>

namespace flowsieve {

// A portion is a ten-thousandth of a second's worth.
Limiter::Limiter(const Treatment& treatment, unsigned workers)
    : credits_(workers),
      portion_(static_cast<std::int64_t>(std::min(treatment.rate / 10'000, treatment.burst / 4))),
      quarter_burst_(static_cast<std::int64_t>(treatment.burst / 4)),
      cycles_per_tick_(static_cast<double>(rte_get_tsc_hz()) / Duration::period::den) {
  rte_meter_srtcm_params parameters{.cir = treatment.rate, .cbs = treatment.burst, .ebs = 0};
  if (rte_meter_srtcm_profile_config(&profile_, &parameters) != 0 ||
      rte_meter_srtcm_config(&meter_, &profile_) != 0) {
    throw std::runtime_error("DPDK's meter refuses the rate");
  }
  meter_.time = 0;  // it runs on the packets' time, which for a capture is not the machine's
}

bool Limiter::draw(std::int64_t& credit, std::uint32_t bytes, Instant now) {
  if (taken_.test_and_set(std::memory_order_acquire)) return bytes - credit <= quarter_burst_;
  if (start_ == Instant::min()) start_ = now;
  const auto ticks = static_cast<double>(std::max(now - start_, Duration::zero()).count());
  const auto cycles = std::max(meter_.time, static_cast<std::uint64_t>(ticks * cycles_per_tick_));
  // Credit is kept when a draw fails, so even a datagram larger than the bucket passes in the end.
  while (credit < bytes) {
    const auto amount =
        static_cast<std::uint32_t>(std::clamp(bytes - credit, portion_, quarter_burst_));
    if (rte_meter_srtcm_color_blind_check(&meter_, &profile_, cycles, amount) != RTE_COLOR_GREEN)
      break;
    credit += amount;
  }
  taken_.clear(std::memory_order_release);
  return credit >= bytes;
}

Limiters::Limiters(const Policy& policy, unsigned workers, const Limiters& before)
    : classes_(policy.treatments.size()) {
  for (std::size_t id = 0; id < classes_.size(); ++id) {
    const Treatment& treatment = policy.treatments[id];
    if (treatment.action != Action::kLimit) continue;
    if (id < before.classes_.size() && before.classes_[id].treatment == treatment) {
      classes_[id] = before.classes_[id];
    } else {
      classes_[id] = {treatment,
                      {std::make_shared<Limiter>(treatment, workers),
                       std::make_shared<Limiter>(treatment, workers)}};
    }
  }
}

}  // namespace flowsieve
