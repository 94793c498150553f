#pragma once

#include <cstdint>
#include <vector>

#include "models/chain/certificate.h"
#include "models/dataset/dataset.h"
#include "models/training/options.h"

namespace flowsieve {

// Each label is cut by itself, so that every part has the whole mix of classes even if they were
// recorded one after another. Rows that the options give for a part are that part. Copies of a row
// are all held out, or none is.
struct Split {
  SplitKind kind = SplitKind::kTime;
  Rows fitting;   // the earliest: candidates are fitted on these
  Rows tuning;    // the next: they choose among candidates
  Rows training;  // both: the winners are fitted again on these

  // These have no part in any of that, and are empty unless there is a limit to certify.
  Rows held_out;  // in order of time: the latest, and a sample of the earlier ones
  Rows latest;
  std::vector<float> weights;  // by row: how many rows a held-out one stands for
};

// With this many clients, some are kept out of fitting. With fewer, those would be too few to show
// how clients differ.
inline constexpr std::size_t kEnoughClients = 30;

struct ClientFlows {
  std::uint64_t client;
  std::size_t flows;
};

// The clients of those rows, busiest first. A host that only sends announcements is not one, unless
// such hosts have most of the flows.
std::vector<ClientFlows> clients_of(const Dataset& dataset, const Rows& rows);

// The first of each row's copies.
Rows distinct(const Dataset& dataset, Rows rows);

// Whether there is a limit to certify.
bool certifies(const TrainOptions& options);

Split split_rows(const Dataset& dataset, const TrainOptions& options);

// Holds out just the latest.
Split split_rows(const Dataset& dataset, double share_to_hold_out, std::uint64_t seed);

// About `most` of the rows, in random order: the same share of each label, and at least one.
Rows stratified_sample(const Dataset& dataset, Rows rows, std::size_t most, std::uint64_t seed);

}  // namespace flowsieve
