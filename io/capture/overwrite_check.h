#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "io/capture/inputs.h"

namespace flowsieve {

enum class Writing : std::uint8_t { kReplace, kAppend };

// Throws if writing to `output` would harm a capture, or one of the files that the command reads,
// under any name. An empty `output` and `-` are standard output. Among the files read, `-` is
// standard input and an empty path is none. Pipes and devices pass, and are not opened.
void refuse_overwrite(const std::string& output, std::vector<std::string> files_read,
                      std::initializer_list<const Inputs*> inputs = {},
                      Writing writing = Writing::kReplace);

}  // namespace flowsieve
