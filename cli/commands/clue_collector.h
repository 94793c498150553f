#pragma once

#include <deque>
#include <string>

#include "cli/commands/labelled_inputs.h"
#include "models/baselines/contest.h"

namespace flowsieve {

// Notes each row's port and, in captures, what libndpi makes of its payload, while inputs load.
class ClueCollector {
 public:
  // They refer to this object.
  LoadHooks hooks();

  Clues take();

 private:
  class Inspector;

  void add_row(const CsvReader& csv, CsvReader::Cells cells, bool kept);

  Clues clues_;
  std::deque<std::string> waiting_;  // protocols of flows whose rows are not yet read
  std::uint64_t inspected_ = 0;
  double seconds_ = 0;
};

}  // namespace flowsieve
