#pragma once

#include <cstdint>
#include <vector>

#include "models/chain/certificate.h"
#include "models/dataset/dataset.h"
#include "models/training/options.h"

namespace flowsieve {

// Each label is cut by itself, so that every part has the whole mix of classes even if they were
// recorded one after another. Rows that the options give for a part are that part.
struct Split {
  SplitKind kind = SplitKind::kTime;
  double held_out_share = 0;  // none unless there is a limit to certify
  Rows fitting;               // the earliest: candidates are fitted on these
  Rows tuning;                // the next: they choose among candidates
  Rows training;              // both: the winners are fitted again on these
  Rows held_out;              // the latest: they have no part in any of that
};

Split split_rows(const Dataset& dataset, const TrainOptions& options);
Split split_rows(const Dataset& dataset, double share_to_hold_out, std::uint64_t seed);

// About `most` of the rows, in random order: the same share of each label, and at least one.
Rows stratified_sample(const Dataset& dataset, Rows rows, std::size_t most, std::uint64_t seed);

// Numbers the stretches of time between which errors may vary, for rows in order of time: hours
// where there are enough of them and none is crowded. Rows without times are all in block 0.
std::vector<std::uint32_t> time_blocks(const Dataset& dataset, const Rows& rows);

}  // namespace flowsieve
