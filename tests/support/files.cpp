#include "tests/support/files.h"

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>

namespace flowsieve::test {

TempDir::TempDir() {
  std::string pattern = std::filesystem::temp_directory_path() / "flowsieve-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(), pattern);
  }
  root_ = pattern;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(root_, ignored);
}

std::string TempDir::write(const std::string& name, const std::string& content) const {
  const std::filesystem::path file = root_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  return file;
}

std::string read_file(const std::string& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

std::vector<std::string> split(const std::string& text, char separator) {
  std::vector<std::string> parts;
  std::istringstream stream(text + separator);
  for (std::string part; std::getline(stream, part, separator);) parts.push_back(part);
  return parts;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines = split(text, '\n');
  if (lines.back().empty()) lines.pop_back();
  return lines;
}

std::vector<CsvRow> csv_rows(const std::string& text) {
  std::vector<CsvRow> rows;
  std::vector<std::string> columns;
  for (const std::string& line : lines_of(text)) {
    const std::vector<std::string> cells = split(line, ',');
    if (columns.empty()) {
      columns = cells;
      continue;
    }
    CsvRow& row = rows.emplace_back();
    for (std::size_t at = 0; at < columns.size(); ++at) row[columns[at]] = cells.at(at);
  }
  return rows;
}

std::string source_path(const std::string& relative) {
  return std::filesystem::path(FLOWSIEVE_SOURCE_DIR) / relative;
}

std::string data_path(const std::string& relative) {
  const char* root =
      std::getenv("FLOWSIEVE_DATA");  // NOLINT(concurrency-mt-unsafe): never set here
  return std::filesystem::path(root != nullptr ? root : source_path("../shared/data")) / relative;
}

}  // namespace flowsieve::test
