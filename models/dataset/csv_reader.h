#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

struct csv_parser;  // NOLINT(readability-identifier-naming): libcsv's

namespace flowsieve {

inline constexpr std::size_t kMaxRowBytes = 1 << 16;

// Reads a table as people and spreadsheets save one, from pieces of text of any size. The header is
// the first line that names one of `key_columns`, and it shows what separates cells. Empty rows and
// repeats of the header are passed over.
class CsvReader {
 public:
  using Cells = std::span<const std::string>;

  CsvReader(std::string name, std::vector<std::string> key_columns, std::function<void()> on_header,
            std::function<void(Cells)> on_row);

  static bool has_header(std::string_view head, std::span<const std::string> key_columns);

  void feed(std::string_view text);
  void finish();

  // Names are compared in lower case. Throws if the header has the name twice.
  std::optional<std::size_t> find_column(std::string_view name) const;
  const std::vector<std::string>& header() const { return header_; }
  char separator() const;

  // These name the file and the line that is being read.
  std::string describe(std::size_t column) const;
  [[noreturn]] void fail(const std::string& fault) const;
  [[noreturn]] void fail(std::size_t column, const std::string& expected) const;

 private:
  struct FreeParser {
    void operator()(csv_parser* parser) const;
  };

  void start();
  void parse(std::string_view text);
  void end_row(int terminator);
  void deliver_row();
  static void on_cell(void* text, std::size_t size, void* reader);
  static void on_row_end(int terminator, void* reader);

  std::string name_;
  std::vector<std::string> key_columns_;
  std::function<void()> on_header_;
  std::function<void(Cells)> on_row_;
  std::string head_;  // held back until the header is found in it
  std::unique_ptr<csv_parser, FreeParser> parser_;
  std::vector<std::string> header_;
  std::vector<std::string> cells_;
  std::size_t line_ = 1;
  std::size_t row_bytes_ = 0;
  bool after_return_ = false;
  std::exception_ptr failure_;  // must not unwind through libcsv
};

}  // namespace flowsieve
