#include "models/tabular/table_trainer.h"

#include <algorithm>

#include <fmt/format.h>

#include "models/dataset/cell_values.h"
#include "models/tabular/question_search.h"
#include "models/tabular/table.h"
#include "models/training/split.h"
#include "models/training/trainer.h"

namespace flowsieve {

std::vector<std::string> table_column_pool(std::span<const std::string> words,
                                           const Dataset& table) {
  std::vector<std::string> pool;
  for (const std::string& word : words) {
    const std::string name = lower_case(trimmed(word));
    if (std::ranges::count(table.columns, name) == 0) {
      if (name == "default" || name == "all") return table.columns;
      throw BadRequest(fmt::format("the table has no column {}; choose from {}", in_quotes(word),
                                   fmt::join(table.columns, ", ")));
    }
    if (std::ranges::count(pool, name) == 0) pool.push_back(name);
  }
  return pool;
}

Model train_table_model(const Dataset& table, TrainOptions options) {
  constexpr std::size_t kMostRows = 30'000;
  // train_model splits the rows in the same way, so those that certify have no part in this.
  const Rows rows =
      stratified_sample(table, split_rows(table, options).training, kMostRows, options.seed);
  options.progress(0, "choosing features");
  const Questions questions =
      search_questions(table, options.features, rows, make_goals(table, options));
  if (questions.empty()) {
    throw std::runtime_error("no column tells the classes apart; add rows or columns");
  }
  options.features = question_names(questions);
  options.selection = Selection::kNone;
  options.table = questions;
  return train_model(answered(table, questions), options);
}

}  // namespace flowsieve
