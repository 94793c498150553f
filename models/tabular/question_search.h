// Feature selection for a table that is not of flows: which questions to ask of a row.
#pragma once

#include <span>

#include "models/chain/questions.h"
#include "models/dataset/dataset.h"

namespace flowsieve {

// Boosts small trees on the rows, for each class in turn, and keeps only the questions that they
// ask: at most kMaxAxes, and none if nothing tells the classes apart. Each tree mends what the
// earlier ones got wrong, so a rare but telling sign is found and a copy of a column is not.
Questions search_questions(const Dataset& table, std::span<const std::string> columns,
                           const Rows& rows, std::span<const ClassId> classes);

}  // namespace flowsieve
