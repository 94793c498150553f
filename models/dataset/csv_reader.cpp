#include "models/dataset/csv_reader.h"

#include <algorithm>

#include <csv.h>
#include <fmt/format.h>

#include "models/dataset/cell_values.h"

namespace flowsieve {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

struct HeaderPlace {
  std::size_t offset;
  char separator;
};

std::string column_name(std::string_view cell) {
  return lower_case(text_of_csv_cell(trimmed(cell)));
}

std::optional<HeaderPlace> find_header(std::string_view text, std::span<const std::string> keys) {
  constexpr std::string_view kSeparators = ",;\t|";
  std::size_t line = 0;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find_first_of(",;\t|\r\n", begin), text.size());
    std::string word(text.substr(begin, end - begin));
    std::erase(word, '"');
    if (std::ranges::count(keys, column_name(word)) > 0) {
      if (end < text.size() && kSeparators.find(text[end]) != std::string_view::npos) {
        return HeaderPlace{line, text[end]};
      }
      return HeaderPlace{line, begin > line ? text[begin - 1] : ','};
    }
    begin = end + 1;
    if (end < text.size() && (text[end] == '\r' || text[end] == '\n')) line = begin;
  }
  return std::nullopt;
}

std::size_t count_line_ends(std::string_view text) {
  return std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

}  // namespace

CsvReader::CsvReader(std::string name, std::vector<std::string> key_columns,
                     std::function<void()> on_header, std::function<void(Cells)> on_row)
    : name_(std::move(name)),
      key_columns_(std::move(key_columns)),
      on_header_(std::move(on_header)),
      on_row_(std::move(on_row)) {}

void CsvReader::FreeParser::operator()(csv_parser* parser) const {
  csv_free(parser);
  delete parser;
}

bool CsvReader::has_header(std::string_view head, std::span<const std::string> key_columns) {
  return find_header(head.substr(0, kMaxRowBytes), key_columns).has_value();
}

char CsvReader::separator() const { return static_cast<char>(csv_get_delim(parser_.get())); }

void CsvReader::feed(std::string_view text) {
  if (parser_) {
    parse(text);
  } else if (head_.append(text).size() >= kMaxRowBytes) {
    start();
  }
}

void CsvReader::finish() {
  if (!parser_) start();
  if (csv_fini(parser_.get(), on_cell, on_row_end, this) != 0) fail("a quote is never closed");
  if (failure_) std::rethrow_exception(failure_);
}

void CsvReader::start() {
  std::string_view text = head_;
  if (text.substr(0, 256).find('\0') != std::string_view::npos) {
    throw std::runtime_error(name_ + ": UTF-16 or binary data; save the table as CSV in UTF-8");
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  const auto header = find_header(text.substr(0, kMaxRowBytes), key_columns_);
  if (!header) {
    throw std::runtime_error(fmt::format("{}: expected a CSV table whose header names {}", name_,
                                         fmt::join(key_columns_, " or ")));
  }
  line_ += count_line_ends(text.substr(0, header->offset));
  parser_.reset(new csv_parser{});
  csv_init(parser_.get(), CSV_STRICT_FINI | CSV_STRICT | CSV_REPALL_NL);
  csv_set_delim(parser_.get(), header->separator);
  parse(text.substr(header->offset));
  head_ = {};
}

void CsvReader::parse(std::string_view text) {
  constexpr std::size_t kSlice = 1024;  // how closely the length of a row is watched
  for (std::size_t offset = 0; offset < text.size(); offset += kSlice) {
    const std::string_view slice = text.substr(offset, kSlice);
    row_bytes_ += slice.size();
    const std::size_t parsed =
        csv_parse(parser_.get(), slice.data(), slice.size(), on_cell, on_row_end, this);
    if (failure_) std::rethrow_exception(failure_);
    if (parsed != slice.size())
      fail("a stray quote; put the cell in quotes, and double those in it");
    if (row_bytes_ > kMaxRowBytes) {
      fail(
          fmt::format("a row of over {} KiB, or a quote that is never closed", kMaxRowBytes >> 10));
    }
  }
}

void CsvReader::on_cell(void* text, std::size_t size, void* reader) {
  static_cast<CsvReader*>(reader)->cells_.emplace_back(
      std::string_view(static_cast<const char*>(text), size));
}

void CsvReader::on_row_end(int terminator, void* reader) {
  auto& self = *static_cast<CsvReader*>(reader);
  try {
    if (!self.failure_) self.end_row(terminator);
  } catch (...) {
    self.failure_ = std::current_exception();
  }
}

void CsvReader::end_row(int terminator) {
  const bool ends_crlf = after_return_ && terminator == '\n' && cells_.empty();
  after_return_ = terminator == '\r';
  if (ends_crlf) return;
  if (!std::ranges::all_of(cells_, &std::string::empty)) deliver_row();
  for (const std::string& cell : cells_) line_ += std::ranges::count(cell, '\n');
  ++line_;
  cells_.clear();
  row_bytes_ = 0;
}

void CsvReader::deliver_row() {
  if (header_.empty()) {
    for (const std::string& cell : cells_) header_.push_back(column_name(cell));
    while (!header_.empty() && header_.back().empty()) header_.pop_back();
    on_header_();
    return;
  }
  while (cells_.size() > header_.size() && cells_.back().empty()) cells_.pop_back();
  if (cells_.size() != header_.size()) {
    fail(
        fmt::format("expected {} cells as in the header, found {}", header_.size(), cells_.size()));
  }
  if (!std::ranges::equal(cells_, header_, {}, column_name)) on_row_(cells_);
}

std::optional<std::size_t> CsvReader::find_column(std::string_view name) const {
  if (std::ranges::count(header_, name) > 1) fail(fmt::format("two columns are named {}", name));
  const auto column = std::ranges::find(header_, name);
  if (column == header_.end()) return std::nullopt;
  return column - header_.begin();
}

void CsvReader::fail(const std::string& fault) const {
  throw std::runtime_error(fmt::format("{}, line {}: {}", name_, line_, fault));
}

std::string CsvReader::describe(std::size_t column) const {
  constexpr std::size_t kShown = 40;
  return fmt::format("{}, line {}: column {} has {}", name_, line_, header_[column],
                     in_quotes(cells_[column].substr(0, kShown)));
}

void CsvReader::fail(std::size_t column, const std::string& expected) const {
  throw std::runtime_error(describe(column) + "; expected " + expected);
}

}  // namespace flowsieve
