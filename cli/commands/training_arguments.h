// How to train, as the command line says it. `compare` takes some of what `train` does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/commands/labelled_inputs.h"
#include "models/training/options.h"

namespace flowsieve {

struct TrainArguments {
  LabelledInputs inputs;
  std::vector<std::string> tune_on;
  std::vector<std::string> certify_on;
  std::string output;
  std::vector<std::string> classes;
  std::vector<std::string> order;
  std::vector<std::string> far;
  std::vector<std::string> fdr;
  Rule rule = Rule::kCertified;
  std::string confidence = "95%";
  bool full_windows = true;
  std::optional<std::uint64_t> large_bytes;
  std::string large_fdr = "20%";
  std::optional<Kernel> kernel;
  std::optional<WindowKind> window;
  std::vector<unsigned> packets;
  std::vector<std::string> by_rhythm;
  std::vector<std::string> features{"default"};
  std::vector<std::string> stage_features;
  Selection selection = Selection::kFull;
  std::uint32_t vectors_per_point = TrainOptions{}.vectors_per_point;
  std::uint64_t seed = 1;
};

void add_limit_options(CLI::App& command, TrainArguments& arguments);
void add_feature_options(CLI::App& command, TrainArguments& arguments);

// These throw BadRequest.
TrainOptions options_of(const TrainArguments& arguments);
TableNeeds columns_to_train_on(const TrainArguments& arguments);
Dataset load_training_set(const TrainArguments& arguments, Inputs found,
                          LookupKeys* keys = nullptr);

}  // namespace flowsieve
