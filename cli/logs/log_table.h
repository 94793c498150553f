// Turns JSON logs into a table to train on.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/capture/inputs.h"

namespace flowsieve {

struct LogTableOptions {
  std::string labels;             // a table with `time` and `label`, or empty
  std::string time_path;          // empty for the usual names
  std::vector<std::size_t> lags;  // in records
};

// Writes CSV: a header, then a row a record in order of time.
void extract_log_table(std::span<const Input> logs, const LogTableOptions& options,
                       const TextSink& out, const Warn& warn);

}  // namespace flowsieve
