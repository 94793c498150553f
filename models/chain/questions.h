// A model of any other table than flows knows a row by its answers to yes-or-no questions, such as
// "is temperature over 41?". They are its features, each 0 or 1.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace flowsieve {

// A number, or else text in lower case. An empty cell has the text "".
struct Cell {
  std::optional<float> number;
  std::string_view text;
};

struct ColumnQuestions {
  std::string column;
  bool takes_text = false;      // if not, text in a cell is a mistake
  double usual = 0;             // stands in for a cell without a number
  std::vector<double> over;     // is the number over this?
  std::vector<std::string> is;  // is the text this?

  friend bool operator==(const ColumnQuestions&, const ColumnQuestions&) = default;
};
using Questions = std::vector<ColumnQuestions>;

std::vector<std::string> question_names(const Questions& questions);

// `cells` has one for each column. `answers` is overwritten, in the order of the names.
void answer(const Questions& questions, std::span<const Cell> cells, std::vector<float>& answers);

}  // namespace flowsieve
