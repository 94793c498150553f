#pragma once

#include <filesystem>
#include <utility>
#include <vector>

#include <sys/types.h>

#include "daemon/offline/inputs.h"

namespace flowsieve {

// The same for all names of one file: its device and inode. Throws if there is no such file.
using FileId = std::pair<dev_t, ino_t>;
FileId file_id(const std::filesystem::path& path);

// The regular files at any depth, sorted, without hidden ones. Links are followed, but a file comes
// once, and under its own name if it has one here. What cannot be reached is left out, with a
// warning.
std::vector<std::filesystem::path> files_under(const std::filesystem::path& folder,
                                               const Warn& warn);

}  // namespace flowsieve
