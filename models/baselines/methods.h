// What every method is given, and the one interface behind which they all stand.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/dataset/dataset.h"
#include "models/training/options.h"

namespace flowsieve {

// What the methods `ports` and `payload-inspection` look each row up by. Ask `Dataset::covers`
// before using a column.
struct LookupKeys {
  std::vector<std::string> ports;      // such as tcp/443
  std::vector<std::string> protocols;  // as payload inspection names them
  std::uint64_t inspected_flows = 0;   // some of which the data set leaves out
  double inspection_seconds = 0;       // for all of those
  bool inspection_gave_labels = false;
};

struct ComparisonSetup {
  Dataset dataset;
  Rows training;
  Rows test;
  LookupKeys keys;
  std::vector<std::string> columns;  // that the methods other than the chain read
  TrainOptions options;  // the chain's; its classes, features and seed hold for every method

  // The row's label, or unknown where that is not among the classes.
  ClassId class_of(Row row) const;
};

struct TrainedMethod {
  std::function<std::vector<ClassId>()> classify_test;
  std::string note;
  std::optional<Model> model;
  double earlier_seconds = 0;  // of work on the test rows that was done as they were read
};

struct Method {
  std::string name;
  double most_rows;  // that it can train on in some seconds

  // Throws std::runtime_error where the method cannot serve these rows.
  std::function<TrainedMethod(const Rows& rows)> train;
  bool uses_all_cores = false;
};

// Those that apply to the input. The setup must outlive them.
std::vector<Method> methods_for(const ComparisonSetup& setup);

}  // namespace flowsieve
