#include "models/chain/questions.h"

#include <fmt/core.h>

namespace flowsieve {

std::vector<std::string> question_names(const Questions& questions) {
  std::vector<std::string> names;
  for (const ColumnQuestions& asked : questions) {
    for (const double cut : asked.over) names.push_back(fmt::format("{} > {}", asked.column, cut));
    for (const std::string& text : asked.is) {
      names.push_back(asked.column + (text.empty() ? " is empty" : " = " + text));
    }
  }
  return names;
}

void answer(const Questions& questions, std::span<const Cell> cells, std::vector<float>& answers) {
  answers.clear();
  for (std::size_t column = 0; column < questions.size(); ++column) {
    const ColumnQuestions& asked = questions[column];
    const Cell& cell = cells[column];
    const double number = cell.number ? *cell.number : asked.usual;
    for (const double cut : asked.over) answers.push_back(number > cut ? 1 : 0);
    for (const std::string& text : asked.is) {
      answers.push_back(!cell.number && cell.text == text ? 1 : 0);
    }
  }
}

}  // namespace flowsieve
