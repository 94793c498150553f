#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <string_view>

#include "io/system/posix.h"

namespace flowsieve {

// A folder of CSV files that together hold the latest rows, within a size. Each has the header and
// whole rows only, so the folder is a table at every moment. Other files in it are left alone.
class RotatingTable {
 public:
  // Goes on from the files of an earlier run. Throws if another process writes there.
  RotatingTable(std::filesystem::path folder, std::uint64_t most_bytes, std::string header);

  // Takes whole rows. If it throws, none of them is in the table, and it may be called again.
  void append(std::string_view rows);

 private:
  struct Part {
    std::uint64_t number;
    std::uint64_t bytes;
  };

  std::filesystem::path path_of(const Part& part) const;
  void make_room(std::uint64_t bytes);

  std::filesystem::path folder_;
  std::uint64_t most_bytes_;
  std::string header_;
  Descriptor lock_;
  std::deque<Part> parts_;  // oldest first
  Descriptor file_;         // of the last part, if this run began it
};

}  // namespace flowsieve
