#include "models/tabular/table.h"

#include <algorithm>
#include <bit>
#include <map>

#include "models/chain/encoding.h"

namespace flowsieve {

Dataset table_dataset(const Questions& columns) {
  Dataset table{.features = Matrix<float>(columns.size()),
                .texts = Texts{Matrix<std::uint32_t>(columns.size())}};
  for (const ColumnQuestions& asked : columns) table.columns.push_back(asked.column);
  return table;
}

void add_row(Dataset& table, const TableRow& row) {
  if (row.label.empty()) {
    ++table.unlabelled;
    return;
  }
  Texts& texts = *table.texts;
  Origin origin;
  for (const Cell& cell : row.values) {
    const float number = cell.number.value_or(0);
    std::uint32_t id = Texts::kNumber;
    if (!cell.number) {
      const auto [entry, is_new] = texts.ids.try_emplace(std::string(cell.text), texts.ids.size());
      if (is_new) texts.by_id.emplace_back(cell.text);
      id = entry->second;
    }
    table.features.push_back({&number, 1});
    texts.cells.push_back({&id, 1});
    const std::array content{std::bit_cast<std::uint32_t>(number), id};
    origin.exchange = hash_of(std::as_bytes(std::span(content)), origin.exchange);
  }
  add_labelled(table, row.label, row.start, origin);
}

Cell cell_at(const Dataset& table, Row row, std::size_t column) {
  const std::uint32_t id = table.texts ? table.texts->cells[row][column] : Texts::kNumber;
  if (id == Texts::kNumber) return {table.features[row][column]};
  return {.text = table.texts->by_id[id]};
}

ColumnSurvey survey_column(const Dataset& table, std::size_t column, std::span<const Row> rows) {
  ColumnSurvey survey;
  std::map<std::string_view, std::size_t> counts;
  for (const Row row : rows) {
    const Cell cell = cell_at(table, row, column);
    if (cell.number) {
      survey.numbers.push_back(*cell.number);
    } else {
      ++counts[cell.text];
    }
  }
  std::ranges::sort(survey.numbers);
  std::vector<std::pair<std::string_view, std::size_t>> ranked(counts.begin(), counts.end());
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& text) { return text.second; });
  for (const auto& [text, count] : ranked) {
    if (count > 1 && survey.categories.size() < kMostCategories) {
      survey.categories.emplace_back(text);
    } else if (!text.empty()) {
      survey.other_texts += count;
    }
  }
  return survey;
}

Dataset answered(const Dataset& table, const Questions& questions) {
  const std::vector<std::string> names = question_names(questions);
  Dataset result{.columns = names,
                 .features = Matrix<float>(names.size()),
                 .names = table.names,
                 .labels = table.labels,
                 .starts = table.starts,
                 .origins = table.origins};
  std::vector<std::size_t> sources;
  for (const ColumnQuestions& asked : questions) {
    sources.push_back(column_of(asked.column, table.columns));
  }
  std::vector<Cell> cells;
  std::vector<float> answers;
  for (Row row = 0; row < table.size(); ++row) {
    cells.clear();
    for (const std::size_t source : sources) cells.push_back(cell_at(table, row, source));
    answer(questions, cells, answers);
    result.features.push_back(answers);
  }
  return result;
}

}  // namespace flowsieve
