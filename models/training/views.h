// A limit is certified only if it holds on every view of the evidence. A view is some of the flows,
// each with a weight and a cluster, and all views are tested in the same way.
#pragma once

#include <optional>
#include <vector>

#include "models/statistics/curves.h"
#include "models/training/split.h"

namespace flowsieve {

struct View {
  ViewName name;
  Rows rows;
  std::vector<Trial> trials;  // one for each row, still without its label and level

  std::vector<Trial> labelled(std::span<const ClassId> labels) const {
    std::vector<Trial> result = trials;
    for (std::size_t at = 0; at < rows.size(); ++at) result[at].label = labels[rows[at]];
    return result;
  }
};

// One client cannot be compared with others, so a limit that rests on one skips the views of
// clients.
inline bool applies(ViewName view, const Constraint& constraint) {
  return !(view.of_clients() && constraint.of_one_client);
}

// All alike and in one cluster, as for tuning.
View plain_view(const Rows& rows);

// Those that the input allows. The first is that of the later flows.
std::vector<View> views_of(const Dataset& dataset, const Split& split, const TrainOptions& options);

// As a certificate states it: 0 unless most rows name their client, and 1 where the others are
// strays.
std::size_t count_clients(const Dataset& dataset, const Rows& rows);

// Those of the rows that the limit rests on.
Rows rows_behind(const Constraint& constraint, std::span<const ClassId> labels, Rows rows);

}  // namespace flowsieve
