// What every method is given, and the one interface behind which they all stand.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models/dataset/dataset.h"
#include "models/training/options.h"

namespace flowsieve {

// What the input tells of each row beside its features. Ask `Dataset::covers` before using one.
struct Clues {
  std::vector<std::string> ports;      // such as TCP/443
  std::vector<std::string> protocols;  // as payload inspection names them
  double inspection_seconds = 0;       // for a flow
  bool inspection_gave_labels = false;
};

struct Contest {
  Dataset dataset;
  Rows training;
  Rows test;
  Clues clues;
  TrainOptions options;  // the chain's; its classes, features and seed hold for every method

  // The row's label, or unknown where that is not among the classes.
  ClassId class_of(Row row) const;
};

struct Trained {
  std::function<std::vector<ClassId>()> classify_test;
  std::string note;
  std::optional<Model> model;
  double earlier_seconds = 0;  // of work on the test rows that was done as they were read
};

struct Method {
  std::string name;
  double most_rows;  // that it can train on in some seconds

  // Throws std::runtime_error where the method cannot serve these rows.
  std::function<Trained(const Rows& rows)> train;
  bool uses_all_cores = false;
};

// Those that apply to the input. The contest must outlive them.
std::vector<Method> methods_for(const Contest& contest);

Trained train_chain(const Contest& contest, const Rows& rows, bool with_limits);

}  // namespace flowsieve
