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

std::uint64_t share_of(std::uint64_t count, double share) {
  return static_cast<std::uint64_t>(static_cast<double>(count) * share);
}

}  // namespace

Split split_rows(const Dataset& dataset, const TrainOptions& options) {
  return split_rows(dataset, held_out_share(options), options.seed);
}

Split split_rows(const Dataset& dataset, double share_to_hold_out, std::uint64_t seed) {
  Split split{.held_out_share = share_to_hold_out};
  Rows rows = all_rows(dataset);
  const bool timed =
      dataset.covers(dataset.starts) &&
      std::ranges::adjacent_find(dataset.starts, std::not_equal_to{}) != dataset.starts.end();
  if (timed) {
    std::ranges::stable_sort(rows, {}, [&](Row row) { return dataset.starts[row]; });
  } else {
    split.kind = SplitKind::kStratified;
    std::ranges::shuffle(rows, std::mt19937_64(seed));
  }

  const auto totals = count_labels(dataset);
  std::vector<std::uint64_t> placed(totals.size());
  for (const Row row : rows) {
    const std::size_t label = index_of(dataset.labels[row]);
    const std::uint64_t training = totals[label] - share_of(totals[label], split.held_out_share);
    const std::uint64_t rank = placed[label]++;
    if (rank >= training) {
      split.held_out.push_back(row);
    } else {
      split.training.push_back(row);
      (rank < training - share_of(training, kTuningShare) ? split.fitting : split.tuning)
          .push_back(row);
    }
  }
  return split;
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
  for (std::size_t index = 1; index < rows.size(); ++index) {
    blocks[index] = blocks[index - 1] + (hour(index) != hour(index - 1));
  }
  if (blocks.back() + 1 >= kLeastBlocks) return blocks;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    blocks[index] = static_cast<std::uint32_t>(index * kLeastBlocks / rows.size());
  }
  return blocks;
}

}  // namespace flowsieve
