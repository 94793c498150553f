// Trains on made-up recordings with the faults of real ones, and checks the limit on fresh flows.
// Usage: untidy_experiment KERNEL FLOWS SEEDS [KIND_PREFIX]
#include "tests/models/untidy_inputs.h"

int main(int argc, char** argv) try {
  using namespace flowsieve;
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const Kernel kernel = find_named(kKernels, arguments.at(0)).value();
  const unsigned flows = std::stoul(arguments.at(1));
  const unsigned seeds = std::stoul(arguments.at(2));
  fmt::print("{} kernel, {} flows, {} seeds, FAR ≤ 1%\n", arguments[0], flows, seeds);
  for (const test::InputKind& kind : test::input_kinds()) {
    if (arguments.size() > 3 && !kind.name.starts_with(arguments[3])) continue;
    const test::TrainingResults results = test::train_on(kind, kernel, flows, seeds);
    fmt::print("  {:<36} declined {:3}, broken {:3}, highest FAR {:5.2f}%, mean recall {:.3f}\n",
               kind.name, results.declined, results.broken, 100 * results.highest_far,
               results.recall);
    std::fflush(stdout);
  }
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
