#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace flowsieve::test {

// A new folder that is removed with its contents.
class TempDir {
 public:
  TempDir();
  ~TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;

  std::string path(const std::string& name = "") const { return root_ / name; }

  // Makes the folders on the way, and returns the file's path.
  std::string write(const std::string& name, const std::string& content) const;

 private:
  std::filesystem::path root_;
};

std::string read_file(const std::string& path);

std::vector<std::string> split(const std::string& text, char separator);
std::vector<std::string> lines_of(const std::string& text);

// The rows of a CSV text without quoted cells, each by column name.
using CsvRow = std::map<std::string, std::string>;
std::vector<CsvRow> csv_rows(const std::string& text);

std::string source_path(const std::string& relative);

// Under $FLOWSIEVE_DATA, by default ../shared/data.
std::string data_path(const std::string& relative);

}  // namespace flowsieve::test

#define SKIP_WITHOUT_DATA()                                       \
  if (!std::filesystem::exists(::flowsieve::test::data_path(""))) \
  GTEST_SKIP() << "needs the public data: set FLOWSIEVE_DATA"
