#include "models/tabular/table_reader.h"

#include <algorithm>
#include <cfloat>
#include <tuple>
#include <utility>

#include <fmt/core.h>

#include "models/dataset/cell_values.h"

namespace flowsieve {
namespace {

constexpr std::string_view kDigits = "0123456789";

std::vector<std::string> header_keys(const TableNeeds& needs) {
  if (needs.label) return {std::string(kLabelColumn)};
  std::vector<std::string> keys;
  for (const ColumnQuestions& asked : needs.columns) keys.push_back(asked.column);
  return keys;
}

// A column without a name holds the row numbers that data tools add.
bool is_feature_column(std::string_view name) {
  return !name.empty() && name != kLabelColumn && name != kStartColumn && name != kTimeColumn;
}

// 1,234 or 1 234 567.5, but not 0,125. Where cells are not separated by commas, one comma is a
// decimal comma.
bool has_thousands_mark(std::string_view text, char separator) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t first = text.find_first_not_of(kDigits);
  if (first == 0 || first > 3 || text.front() == '0') return false;
  const char mark = text[first];
  if (mark != ',' && mark != ' ' && mark != '\'') return false;
  std::size_t groups = 0;
  for (text.remove_prefix(first); text.starts_with(mark); text.remove_prefix(4), ++groups) {
    if (std::min(text.find_first_not_of(kDigits, 1), text.size()) != 4) return false;
  }
  if (!text.empty()) return parse_number(text).has_value();
  return mark != ',' || separator == ',' || groups > 1;
}

// 23.089 or 23,089, which only the table's other numbers can explain.
bool may_be_thousands(std::string_view number, std::size_t mark) {
  const std::size_t first = number.find_first_of(kDigits);
  return first < mark && mark - first <= 3 && number[first] != '0' && number.size() == mark + 4 &&
         number.find_first_not_of(kDigits, mark + 1) == std::string_view::npos;
}

// A spreadsheet may show 0.45 as 45%.
std::optional<double> parse_quantity(std::string_view text) {
  if (!text.ends_with('%')) return parse_number(text);
  const auto hundredths = parse_number(text.substr(0, text.size() - 1));
  return hundredths ? std::optional(*hundredths / 100) : std::nullopt;
}

}  // namespace

TableReader::TableReader(std::string name, TableNeeds needs,
                         std::function<void(const TableRow&)> sink)
    : needs_(std::move(needs)),
      sink_(std::move(sink)),
      csv_(
          std::move(name), header_keys(needs_), [this] { find_columns(); },
          [this](CsvReader::Cells cells) { read_row(cells); }) {}

void TableReader::find_columns() {
  if (needs_.columns.empty()) {
    for (const std::string& name : csv_.header()) {
      if (!is_utf8(name)) csv_.fail("the header is not UTF-8; save the table as CSV in UTF-8");
      if (is_feature_column(name)) needs_.columns.push_back({name, /*takes_text=*/true});
    }
    if (needs_.columns.empty()) csv_.fail("the header has no column beside the label and the time");
  }
  for (const ColumnQuestions& asked : needs_.columns) {
    const auto column = csv_.find_column(asked.column);
    if (!column) {
      csv_.fail(fmt::format("the header has no column {}, which the table to train on had",
                            in_quotes(asked.column)));
    }
    sources_.push_back({*column});
  }
  if (!needs_.label) return;
  label_ = csv_.find_column(kLabelColumn);
  if (!label_) csv_.fail("the header has no column label");
  start_ = csv_.find_column(kStartColumn);
  if (!start_) start_ = csv_.find_column(kTimeColumn);
  if (needs_.start && !start_) csv_.fail("the header has no column start or time");
}

void TableReader::read_row(CsvReader::Cells cells) {
  values_.clear();
  for (std::size_t index = 0; index < sources_.size(); ++index) {
    Source& source = sources_[index];
    values_.push_back(
        read_cell(trimmed(cells[source.column]), source, needs_.columns[index].takes_text));
  }
  TableRow row{.values = values_, .cells = cells};
  if (label_) row.label = read_label(csv_, cells, *label_);
  if (start_ && (needs_.start || !is_absent(cells[*start_]))) {
    row.start = read_time(csv_, cells, *start_);
  }
  sink_(row);
}

Cell TableReader::read_cell(std::string_view text, Source& source, bool takes_text) {
  if (has_thousands_mark(text, csv_.separator())) {
    csv_.fail(source.column, "a number with a decimal point and no thousands mark");
  }
  if (const auto number = parse_quantity(text)) {
    ++source.numbers;
    note_decimal_mark(text, source.column);
    return {static_cast<float>(std::clamp<double>(*number, -FLT_MAX, FLT_MAX))};
  }
  if (is_absent(text) || text == "?" || text == "-") return {};
  if (!takes_text) csv_.fail(source.column, "a number or an empty cell, as in training");
  if (!is_utf8(text)) csv_.fail(source.column, "UTF-8; save the table as CSV in UTF-8");
  if (source.texts++ == 0) source.first_text = csv_.describe(source.column);
  if (source.first_digits.empty() && text.find_first_of(kDigits) != std::string_view::npos) {
    source.first_digits = csv_.describe(source.column);
  }
  source.text = lower_case(text_of_csv_cell(text));
  return {.text = source.text};
}

void TableReader::note_decimal_mark(std::string_view number, std::size_t column) {
  const std::size_t place = number.find_first_of(".,");
  if (place == std::string_view::npos) return;
  const bool is_point = number[place] == '.';
  MarkUses& uses = is_point ? points_ : commas_;
  std::string& first = may_be_thousands(number, place) ? uses.doubtful : uses.decimal;
  if (first.empty()) first = csv_.describe(column);
}

std::vector<std::string> TableReader::review_mixed_columns() const {
  constexpr std::uint64_t kNumbersPerTypo = 10;
  std::vector<std::string> remarks;
  for (const auto& [one, other] : {std::tie(points_, commas_), std::tie(commas_, points_)}) {
    if (one.doubtful.empty() || !one.decimal.empty() || other.decimal.empty()) continue;
    remarks.push_back(fmt::format("{}, which is read as a decimal but may be thousands, since {}",
                                  one.doubtful, other.decimal));
  }
  for (const Source& source : sources_) {
    if (source.numbers == 0 || source.texts == 0) continue;
    if (!source.first_digits.empty() && source.numbers >= kNumbersPerTypo * source.texts) {
      throw std::runtime_error(source.first_digits +
                               "; expected a plain number like the others, or an empty cell");
    }
    remarks.push_back(source.first_text + " among numbers; such text counts as a category");
  }
  return remarks;
}

}  // namespace flowsieve
