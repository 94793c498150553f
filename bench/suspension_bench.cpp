// How often a simulated audit suspends a model that keeps its limits, and how soon one that does
// not.

#include <algorithm>

#include <fmt/core.h>

#include "tests/daemon/simulated_audit.h"

namespace flowsieve {
namespace {

void print_false_suspensions(double limit, double burst_factor, int runs, int flows) {
  fmt::print("limit {}, burst factor {}: suspended in {} of {} runs of {} flows\n", limit,
             burst_factor, test::false_suspensions(limit, burst_factor, runs, flows), runs, flows);
}

void print_delays(double limit, int runs, int good_flows) {
  std::vector<int> delays;
  for (int seed = 0; seed < runs; ++seed) {
    test::SimulatedAudit audit(limit, seed);
    if (audit.run(good_flows, 0.3)) continue;
    delays.push_back(audit.run(static_cast<int>(60 / limit), 3.0).value());
  }
  std::ranges::sort(delays);
  fmt::print("three times a limit of {} after {} good flows: median {} flows, 95% within {}\n",
             limit, good_flows, delays.at(delays.size() / 2), delays.at(delays.size() * 95 / 100));
}

}  // namespace
}  // namespace flowsieve

int main() try {
  flowsieve::print_false_suspensions(0.05, 1, 400, 25'000);
  flowsieve::print_false_suspensions(0.05, 5, 400, 25'000);
  flowsieve::print_false_suspensions(0.004, 1, 200, 100'000);
  for (const double limit : {0.05, 0.004, 0.0005}) flowsieve::print_delays(limit, 200, 0);
  flowsieve::print_delays(0.004, 20, 1'000'000);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
