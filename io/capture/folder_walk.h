#pragma once

#include <filesystem>
#include <vector>

#include "io/capture/inputs.h"

namespace flowsieve {

// The regular files at any depth, sorted, without hidden ones. Links are followed, but a folder is
// entered once. Dead links and loops are left out, with a warning. An entry that cannot be looked
// into is listed, for its reader to fail on.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder,
                                               const Warn& warn);

}  // namespace flowsieve
