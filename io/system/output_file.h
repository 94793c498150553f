#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace flowsieve {

// For an empty path, `-`, or a name of the file that standard output is redirected to.
bool is_standard_output(const std::string& path);

// A result on its way to a file or to standard output. A file is replaced
// atomically by `commit`; without it, whatever was there before stays. Errors name the file.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  // Buffered and unchanged, except on a terminal: that gets control characters escaped.
  void write(std::string_view text);

  // For one row with its newline. On a terminal, a newline within a cell is escaped too.
  void write_row(std::string_view row);

  void commit();

  bool is_terminal() const { return is_terminal_; }

 private:
  void open_draft();
  void flush();
  [[noreturn]] void fail() const;

  std::string name_;
  std::filesystem::path target_;  // empty for what cannot be replaced: a pipe or a device
  std::string draft_;             // beside the target, until it takes its place
  int descriptor_ = -1;
  bool is_terminal_ = false;
  std::string buffer_;
};

}  // namespace flowsieve
