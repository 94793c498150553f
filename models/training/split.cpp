#include "models/training/split.h"

#include <algorithm>
#include <random>

namespace flowsieve {
namespace {

constexpr double kTuningShare = 0.25;  // of the flows that are not held out
constexpr std::uint32_t kLeastBlocks = 20;

// A class's FDR has only that class's own flows for evidence, so it gains from a larger share.
double held_out_share(const TrainOptions& options) {
  if (options.rule != Rule::kCertified || (options.limits.empty() && !options.large_flows))
    return 0;
  return std::ranges::count(options.limits, Rate::kFdr, &LimitRequest::rate) > 0 ? 0.5 : 0.4;
}

// Moves out of `rows` those that `taken` holds for, and keeps the order of both.
Rows take(Rows& rows, auto taken) {
  Rows kept;
  Rows moved;
  for (const Row row : rows) (taken(row) ? moved : kept).push_back(row);
  rows = std::move(kept);
  return moved;
}

// `rows` holds the data set's first rows, in any order.
Rows take_last(Rows& rows, std::size_t count) {
  return take(rows, [first = rows.size() - count](Row row) { return row >= first; });
}

Rows take_latest(const Dataset& dataset, Rows& rows, double share) {
  std::vector<std::int64_t> to_keep(dataset.names.size());
  for (const Row row : rows) ++to_keep[index_of(dataset.labels[row])];
  for (std::int64_t& count : to_keep) {
    count -= static_cast<std::int64_t>(static_cast<double>(count) * share);
  }
  return take(rows, [&](Row row) { return --to_keep[index_of(dataset.labels[row])] < 0; });
}

Split split_with(const Dataset& dataset, const TrainOptions& options, double share_to_hold_out) {
  Split split{.held_out_share = share_to_hold_out};
  Rows rows = all_rows(dataset);
  const bool timed =
      dataset.covers(dataset.starts) &&
      std::ranges::adjacent_find(dataset.starts, std::not_equal_to{}) != dataset.starts.end();
  if (timed) {
    std::ranges::stable_sort(rows, {}, [&](Row row) { return dataset.starts[row]; });
  } else {
    split.kind = SplitKind::kStratified;
    std::ranges::shuffle(rows, std::mt19937_64(options.seed));
  }

  if (options.given_held_out > 0) {
    if (split.held_out_share == 0) throw BadRequest("--certify-on needs a limit to certify");
    if (!timed) throw BadRequest("--certify-on needs each flow's start, to measure bursts");
    split.kind = SplitKind::kGiven;
    split.held_out_share = 1;
    split.held_out = take_last(rows, options.given_held_out);
  }
  if (options.given_tuning > 0) split.tuning = take_last(rows, options.given_tuning);
  if (split.held_out.empty()) split.held_out = take_latest(dataset, rows, split.held_out_share);
  split.training = rows;
  split.training.insert(split.training.end(), split.tuning.begin(), split.tuning.end());
  if (split.tuning.empty()) split.tuning = take_latest(dataset, rows, kTuningShare);
  split.fitting = std::move(rows);
  return split;
}

}  // namespace

Split split_rows(const Dataset& dataset, const TrainOptions& options) {
  return split_with(dataset, options, held_out_share(options));
}

Split split_rows(const Dataset& dataset, double share_to_hold_out, std::uint64_t seed) {
  return split_with(dataset, {.seed = seed}, share_to_hold_out);
}

Rows stratified_sample(const Dataset& dataset, Rows rows, std::size_t most, std::uint64_t seed) {
  std::vector<std::uint64_t> quotas(dataset.names.size());
  for (const Row row : rows) ++quotas[index_of(dataset.labels[row])];
  // Rounding the running total, not each quota, makes them add up.
  std::uint64_t seen = 0;
  std::uint64_t given = 0;
  for (std::uint64_t& quota : quotas) {
    if (quota == 0) continue;
    seen += quota;
    quota = std::max(seen * std::min(most, rows.size()) / rows.size(), given + 1) - given;
    given += quota;
  }
  std::ranges::shuffle(rows, std::mt19937_64(seed));
  Rows sample;
  for (const Row row : rows) {
    std::uint64_t& quota = quotas[index_of(dataset.labels[row])];
    if (quota == 0) continue;
    --quota;
    sample.push_back(row);
  }
  return sample;
}

std::vector<std::uint32_t> time_blocks(const Dataset& dataset, const Rows& rows) {
  std::vector<std::uint32_t> blocks(rows.size());
  if (rows.empty() || !dataset.covers(dataset.starts)) return blocks;
  const auto hour = [&](std::size_t index) {
    return std::chrono::floor<std::chrono::hours>(dataset.starts[rows[index]]);
  };
  // One hour with most of the flows would leave nothing to compare it with.
  const std::size_t crowded = rows.size() / 4;
  std::size_t busiest = 0;
  for (std::size_t index = 1, first = 0; index < rows.size(); ++index) {
    if (hour(index) != hour(index - 1)) first = index;
    blocks[index] = blocks[index - 1] + (first == index);
    busiest = std::max(busiest, index - first);
  }
  if (blocks.back() + 1 >= kLeastBlocks && busiest < crowded) return blocks;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    blocks[index] = static_cast<std::uint32_t>(index * kLeastBlocks / rows.size());
  }
  return blocks;
}

}  // namespace flowsieve
