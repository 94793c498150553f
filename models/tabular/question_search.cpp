#include "models/tabular/question_search.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include <fmt/core.h>

#include "models/chain/encoding.h"
#include "models/chain/model.h"
#include "models/dataset/cell_values.h"
#include "models/tabular/table.h"

namespace flowsieve {
namespace {

constexpr std::size_t kBins = 256;
constexpr std::size_t kLeastTrees = 100;
constexpr int kTreeDepth = 2;
constexpr double kLearningRate = 0.3;
constexpr double kLongestStep = 3;
constexpr double kLeastSplitGain = 0.1;

// With the fewest digits that keep it near the middle, since people will read it.
double cut_between(double low, double high) {
  const double middle = std::midpoint(low, high);
  for (int digits = 1;; ++digits) {
    const double cut = *parse_number(fmt::format("{:.{}g}", middle, digits));
    if (std::abs(cut - middle) <= (high - low) / 8) return cut;
  }
}

std::vector<double> cuts_to_try(std::span<const float> sorted) {
  std::vector<double> cuts;
  std::size_t passed = 0;
  for (std::size_t bin = 0; bin + 1 < kBins && !sorted.empty(); ++bin) {
    const std::size_t place = std::max(passed, bin * sorted.size() / (kBins - 1));
    passed = std::ranges::upper_bound(sorted, sorted[place]) - sorted.begin();
    if (passed == sorted.size()) break;
    cuts.push_back(cut_between(sorted[passed - 1], sorted[passed]));
  }
  return cuts;
}

// A column's numbers, or its texts, sorted into bins, with every question that could be asked of
// them. Question N of `over` holds for the bins after N, and question N of `is` for bin N.
struct BinnedColumn {
  std::size_t place;  // among the columns
  std::vector<double> over;
  std::vector<std::string> is;
  std::vector<std::uint8_t> bins;  // by row

  bool holds(std::size_t question, Row row) const {
    return is.empty() ? bins[row] > question : bins[row] == question;
  }
};

// The first and second derivatives of the logistic loss, summed over some rows.
struct Derivatives {
  double first = 0;
  double second = 0;

  void operator+=(const Derivatives& other) {
    *this = {first + other.first, second + other.second};
  }
  Derivatives operator-(const Derivatives& other) const {
    return {first - other.first, second - other.second};
  }
  double step() const { return first / (second + 1); }
  double gain() const { return first * step(); }
};

class Booster {
 public:
  using Question = std::pair<std::size_t, std::size_t>;  // indices of a column and of its question

  explicit Booster(const std::vector<BinnedColumn>& binned) : columns_(binned) {}

  // `odds` are logarithms, and the tree moves them towards the truth.
  void add_tree(const std::vector<bool>& truth, std::vector<double>& odds) {
    derivatives_.clear();
    for (std::size_t row = 0; row < odds.size(); ++row) {
      const double chance = 1 / (1 + std::exp(-odds[row]));
      derivatives_.push_back({(truth[row] ? 1 : 0) - chance, chance * (1 - chance)});
    }
    Rows rows(odds.size());
    std::iota(rows.begin(), rows.end(), 0);
    grow(rows, kTreeDepth, odds);
  }

  const std::set<Question>& asked() const { return asked_; }

 private:
  void grow(std::span<Row> rows, int depth, std::vector<double>& odds) {
    Derivatives total;
    for (const Row row : rows) total += derivatives_[row];
    const auto question = depth > 0 ? best_question(rows, total) : std::nullopt;
    if (!question) {
      const double step = kLearningRate * std::clamp(total.step(), -kLongestStep, kLongestStep);
      for (const Row row : rows) odds[row] += step;
      return;
    }
    if (asked_.size() < kMaxAxes) asked_.insert(*question);
    const auto noes = std::ranges::stable_partition(
        rows, [&](Row row) { return columns_[question->first].holds(question->second, row); });
    grow(rows.first(rows.size() - noes.size()), depth - 1, odds);
    grow(noes, depth - 1, odds);
  }

  std::optional<Question> best_question(std::span<const Row> rows, Derivatives total) const {
    std::optional<Question> best;
    double most = total.gain() + kLeastSplitGain;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      const BinnedColumn& column = columns_[index];
      std::array<Derivatives, kBins> by_bin{};
      for (const Row row : rows) by_bin[column.bins[row]] += derivatives_[row];
      Derivatives side;
      for (std::size_t bin = 0; bin < column.over.size() + column.is.size(); ++bin) {
        if (!column.is.empty()) side = {};
        side += by_bin[bin];
        const double gain = side.gain() + (total - side).gain();
        if (gain > most) std::tie(most, best) = std::pair{gain, Question{index, bin}};
      }
    }
    return best;
  }

  const std::vector<BinnedColumn>& columns_;
  std::vector<Derivatives> derivatives_;
  std::set<Question> asked_;
};

// Adds the column to `questions`, with none asked yet.
void bin_column(const Dataset& table, const std::string& name, const Rows& rows,
                Questions& questions, std::vector<BinnedColumn>& binned) {
  const std::size_t column = column_of(name, table.columns);
  const ColumnSurvey survey = survey_column(table, column, rows);
  BinnedColumn numbers{.place = questions.size(), .over = cuts_to_try(survey.numbers)};
  BinnedColumn texts{.place = questions.size(), .is = survey.categories};
  for (const Row row : rows) {
    const Cell cell = cell_at(table, row, column);
    const double number = cell.number.value_or(survey.median());
    numbers.bins.push_back(std::ranges::lower_bound(numbers.over, number) - numbers.over.begin());
    const auto text = cell.number ? texts.is.end() : std::ranges::find(texts.is, cell.text);
    texts.bins.push_back(text - texts.is.begin());
  }
  if (!numbers.over.empty()) binned.push_back(std::move(numbers));
  if (!texts.is.empty()) binned.push_back(std::move(texts));

  ColumnQuestions& asked = questions.emplace_back(ColumnQuestions{name});
  asked.usual = *parse_number(fmt::format("{}", survey.median()));  // without a float's tail
  for (Row row = 0; row < table.size(); ++row) {
    asked.takes_text |= !cell_at(table, row, column).text.empty();
  }
}

}  // namespace

Questions search_questions(const Dataset& table, std::span<const std::string> columns,
                           const Rows& rows, std::span<const ClassId> classes) {
  Questions questions;
  std::vector<BinnedColumn> binned;
  for (const std::string& name : columns) bin_column(table, name, rows, questions, binned);

  std::vector<std::vector<bool>> truths;
  std::vector<std::vector<double>> odds;
  for (const ClassId label : classes) {
    auto& truth = truths.emplace_back();
    for (const Row row : rows) truth.push_back(table.labels[row] == label);
    const auto members = static_cast<double>(std::count(truth.begin(), truth.end(), true));
    odds.emplace_back(rows.size(),
                      std::log((members + 1) / (static_cast<double>(rows.size()) - members + 1)));
  }
  Booster booster(binned);
  const std::size_t trees = std::max(kLeastTrees, classes.size());
  for (std::size_t tree = 0; tree < trees && booster.asked().size() < kMaxAxes; ++tree) {
    booster.add_tree(truths[tree % classes.size()], odds[tree % classes.size()]);
  }

  for (const auto& [index, question] : booster.asked()) {
    const BinnedColumn& column = binned[index];
    ColumnQuestions& asked = questions[column.place];
    column.is.empty() ? asked.over.push_back(column.over[question])
                      : asked.is.push_back(column.is[question]);
  }
  std::erase_if(questions, [](const ColumnQuestions& asked) {
    return asked.over.empty() && asked.is.empty();
  });
  return questions;
}

}  // namespace flowsieve
