#pragma once

#include <string>
#include <vector>

namespace flowsieve {

struct ExtractOptions {
  std::vector<std::string> inputs;
  std::string label;  // `dpi`, `folder`, a file, or empty
  std::string output;
  std::string time;  // these two are for JSON logs
  std::vector<std::size_t> lags;
};

void extract(const ExtractOptions& options);

}  // namespace flowsieve
