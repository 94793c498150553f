// Reads a table that is not of flows: numbers, text and empty cells, as docs/tables.md describes.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/chain/questions.h"
#include "models/dataset/flow_table.h"

namespace flowsieve {

struct TableRow {
  std::span<const Cell> values;  // one for each of the reader's columns
  std::string_view label;        // empty for an unlabelled row
  std::optional<Time> start;
  CsvReader::Cells cells;
};

class TableReader {
 public:
  // Reads `needs.columns` or, without them, all but the label and the time. A row's text lasts for
  // the call.
  TableReader(std::string name, TableNeeds needs, std::function<void(const TableRow&)> sink);
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;

  void feed(std::string_view text) { csv_.feed(text); }
  void finish() { csv_.finish(); }

  // Known from the first row on.
  const Questions& columns() const { return needs_.columns; }
  const CsvReader& csv() const { return csv_; }

  // After `finish`: what the user should know of columns that mix numbers and text. Throws where
  // the text is more likely a mistyped number.
  std::vector<std::string> review_mixed_columns() const;

 private:
  struct Source {
    std::size_t column;
    std::string text;  // of the row at hand
    std::uint64_t numbers = 0;
    std::uint64_t texts = 0;
    std::string first_text;    // in words, with its place
    std::string first_digits;  // the same, for text with a digit in it
  };

  // The first number of each kind that has a mark, in words.
  struct MarkUses {
    std::string decimal;
    std::string doubtful;  // it could also mark thousands
  };

  void find_columns();
  void read_row(CsvReader::Cells cells);
  Cell read_cell(std::string_view text, Source& source, bool takes_text);
  void note_decimal_mark(std::string_view number, std::size_t column);

  TableNeeds needs_;
  std::function<void(const TableRow&)> sink_;
  CsvReader csv_;
  std::vector<Source> sources_;
  std::vector<Cell> values_;
  std::optional<std::size_t> label_, start_;
  MarkUses points_, commas_;
};

}  // namespace flowsieve
