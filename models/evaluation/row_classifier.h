#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/chain/chain.h"
#include "models/tabular/table.h"

namespace flowsieve {

// Runs a model of either kind on rows, as they are read or from a data set.
class RowClassifier {
 public:
  RowClassifier(const Model& model, ClassNames& names)
      : questions_(model.table), chain_(model, names) {}

  // The rows are read with `needs_of(model)`.
  Verdict classify(const FlowRow& row) const {
    return judge({row.observation, row.datagrams}, chain_);
  }
  Verdict classify(const TableRow& row) const;

  // A data set of a table may hold its cells, or already the answers to the model's questions.
  std::vector<Verdict> classify(const Dataset& dataset, std::span<const Row> rows) const;

 private:
  std::optional<Questions> questions_;
  Chain chain_;
};

}  // namespace flowsieve
