#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "daemon/config/settings.h"
#include "models/chain/class_names.h"
#include "models/chain/model.h"

namespace flowsieve {

// What policy must know of a model for as long as any flow has a verdict from it.
struct ModelRecord {
  std::string id;
  bool shipped = false;
  std::set<std::string> classes;
  std::set<std::string> certified;  // those of them with a certified limit
};

struct ModelName {
  std::string id;
  std::string source;
};

// A model and a policy that were checked against each other, and are ready for the workers.
struct Deployment {
  Settings settings;
  std::string model_id;
  std::vector<std::string> classes;  // of the model
  ModelRecord record;
  std::shared_ptr<const Classifier> classifier;
  Policy policy;
  std::vector<std::string> warnings;
  std::optional<Certificate> certificate;
  std::optional<Baseline> baseline;

  std::string model_source() const { return settings.model.empty() ? "shipped" : settings.model; }
  ModelName model_name() const { return {model_id, model_source()}; }

  // Whether its treatment of a class may reach the flows that an earlier model gave that class.
  bool accepts_verdicts_of(const ModelRecord& earlier, const std::string& name,
                           Action action) const;
};

// Reads the model that `settings` name. If it throws, `names` are as they were.
Deployment prepare_deployment(Settings settings, ClassNames& names);

// The same, for a model that has been read.
Deployment prepare_deployment(Settings settings, const Model& model, ClassNames& names);

}  // namespace flowsieve
