#pragma once

#include <string>
#include <vector>

namespace flowsieve {

struct ExtractOptions {
  std::vector<std::string> inputs;
  std::string label;  // `dpi`, `folder`, a file, or empty
  std::string output;
};

void extract(const ExtractOptions& options);

}  // namespace flowsieve
