// For the tests of suspension, and for its figures in docs/assurance.md.
#pragma once

#include <random>

#include "daemon/assurance/audited_rates.h"

namespace flowsieve::test {

// The audit of a model with a FAR limit on each of four classes. All flows are truly of another
// class.
class SimulatedAudit {
 public:
  SimulatedAudit(double limit, unsigned seed, double burst_factor = 1)
      : limit_(limit), burst_factor_(burst_factor), random_(seed) {
    ClassNames names;
    Certificate certificate;
    for (const char* name : {"a", "b", "c", "d"}) {
      names.add(name);
      certificate.limits.push_back(
          {.limit = {.called = name, .at_most = limit}, .burst_factor = burst_factor});
    }
    rates_.emplace("model", certificate, names, 1);
  }

  // Every class errs exactly at its limit, the first at so many times it. Gives the number of flows
  // after which one was suspended.
  std::optional<int> run(int flows, double excess = 1) {
    std::discrete_distribution call{1 - limit_ * (3 + excess), limit_ * excess, limit_, limit_,
                                    limit_};
    // Flows come in runs of one kind, of the mean length that gives the burst factor.
    std::bernoulli_distribution changes(2 / (burst_factor_ + 1));
    const TrueClass other{"other"};
    std::vector<Breach> breaches;
    auto called = ClassId::kUnknown;
    for (int flow = 1; flow <= flows; ++flow) {
      if (changes(random_)) called = static_cast<ClassId>(call(random_));
      rates_->add(called, other);
      if (called != ClassId::kUnknown) rates_->find_breaches(0, breaches);
      if (!breaches.empty()) return flow;
    }
    return std::nullopt;
  }

 private:
  double limit_;
  double burst_factor_;
  std::mt19937_64 random_;
  std::optional<AuditedRates> rates_;
};

// How many runs of a model that is exactly at its limits end in a suspension.
inline int false_suspensions(double limit, double burst_factor, int runs, int flows) {
  int suspended = 0;
  for (int seed = 0; seed < runs; ++seed)
    suspended += SimulatedAudit(limit, seed, burst_factor).run(flows).has_value();
  return suspended;
}

}  // namespace flowsieve::test
