// Reads logs of JSON records into rows of numbers.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/time.h"
#include "io/capture/inputs.h"

namespace flowsieve {

struct LogValue {
  std::size_t column;
  double number;
};

struct LogRecord {
  std::optional<Time> time;
  std::string time_text;  // as it was written
  std::string label;
  std::vector<LogValue> values;  // only those that it has
};

struct JsonLog {
  std::string time_path;  // empty for the first of the usual names
  bool needs_time = false;
  std::vector<std::string> columns;  // paths such as a/b/c, in order of appearance
  std::unordered_map<std::string, std::size_t> column_by_name;  // in lower case, as tables are read
  std::vector<std::size_t> last_records;  // by column: the latest with a value, counted from 1
  std::size_t header_bytes = 0;
  std::vector<LogRecord> records;
};

bool is_json(std::string_view head);

// Adds a file that holds objects one after another, or lists of them. Errors name its line.
void read_json_log(const Input& input, JsonLog& log);

}  // namespace flowsieve
