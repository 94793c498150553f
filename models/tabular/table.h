// A data set that holds a table's cells as they were read, and what is made of it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "models/chain/questions.h"
#include "models/dataset/dataset.h"
#include "models/tabular/table_reader.h"

namespace flowsieve {

inline constexpr std::size_t kMostCategories = 64;  // of a column

// Has those columns, and no rows.
Dataset table_dataset(const Questions& columns);

void add_row(Dataset& table, const TableRow& row);

// Also for a data set of flows, where every cell is a number.
Cell cell_at(const Dataset& table, Row row, std::size_t column);

// All that may be learned of a column from some rows, without their labels.
struct ColumnSurvey {
  std::vector<float> numbers;           // sorted
  std::vector<std::string> categories;  // the commonest texts that repeat; "" for empty cells
  std::size_t other_texts = 0;          // cells

  float median() const { return numbers.empty() ? 0 : numbers[numbers.size() / 2]; }
};

ColumnSurvey survey_column(const Dataset& table, std::size_t column, std::span<const Row> rows);

// The same rows, with their answers as features.
Dataset answered(const Dataset& table, const Questions& questions);

}  // namespace flowsieve
