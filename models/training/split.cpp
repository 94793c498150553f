#include "models/training/split.h"

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <unordered_set>

#include "models/statistics/binomial.h"

namespace flowsieve {
namespace {

constexpr double kTuningShare = 0.25;  // of the flows that are not held out
constexpr std::size_t kOneClientIn = 3;
constexpr std::size_t kOneStretchIn = 5;
constexpr std::size_t kOneScarceStretchIn = 3;
constexpr std::size_t kStretches = 1000;  // of each label, held out or not
constexpr double kBusyShare = 0.1;        // of all flows, for one client

// A class's FDR has only that class's own flows for evidence, so it gains from a larger share.
double latest_share(const TrainOptions& options) {
  if (!certifies(options)) return 0;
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

// Takes the rows for which `taken(label, place, count)` holds, of a row's place among those of its
// label.
Rows take_by_place(const Dataset& dataset, Rows& rows, auto taken) {
  const std::vector<std::size_t> counts = count_labels(dataset, rows);
  std::vector<std::size_t> places(counts.size());
  return take(rows, [&](Row row) {
    const std::size_t label = index_of(dataset.labels[row]);
    return taken(label, places[label]++, counts[label]);
  });
}

Rows take_latest(const Dataset& dataset, Rows& rows, double share) {
  return take_by_place(
      dataset, rows, [&](std::size_t /*label*/, std::size_t place, std::size_t count) {
        return place >= count - static_cast<std::size_t>(static_cast<double>(count) * share);
      });
}

// Where a limit has few flows to rest on, evidence is worth more than flows to fit on.
bool is_scarce(std::size_t label_rows, std::size_t all_rows, const ClassNames& labels,
               const TrainOptions& options) {
  constexpr double kFewErrors = 20;  // that the limit allows among those flows
  return std::ranges::any_of(options.limits, [&](const LimitRequest& limit) {
    const bool of_pair = !limit.subject.empty() && !labels.find(limit.subject);
    const bool on_one_label = limit.rate == Rate::kFdr || of_pair;
    return static_cast<double>(on_one_label ? label_rows : all_rows / 2) * limit.at_most <
           kFewErrors;
  });
}

Rows take_stretches(const Dataset& dataset, Rows& rows, const std::vector<bool>& scarce) {
  return take_by_place(dataset, rows, [&](std::size_t label, std::size_t place, std::size_t count) {
    const std::size_t one_in = scarce[label] ? kOneScarceStretchIn : kOneStretchIn;
    return place * std::min(kStretches, count) / count % one_in == one_in / 2;
  });
}

// Takes the rows that are among `originals`, or copies of one.
Rows take_copies(const Dataset& dataset, Rows& rows, const Rows& originals) {
  std::unordered_set<std::uint64_t> identities;
  for (const Row row : originals) identities.insert(dataset.origins[row].identity);
  return take(rows, [&](Row row) { return identities.contains(dataset.origins[row].identity); });
}

// Takes clients of every size but the busiest. Each label keeps half of its rows, since a class may
// be one device.
Rows take_clients(const Dataset& dataset, Rows& rows) {
  std::unordered_map<std::optional<std::uint64_t>, Rows> rows_of;
  for (const Row row : rows) rows_of[dataset.origins[row].client].push_back(row);
  std::vector<std::uint64_t> spare = count_labels(dataset, rows);
  for (std::size_t& count : spare) count /= 2;
  const std::vector<ClientFlows> clients = clients_of(dataset, rows);
  std::unordered_set<std::optional<std::uint64_t>> taken;
  for (std::size_t rank = 1; rank < clients.size(); rank += kOneClientIn) {
    const std::vector<std::size_t> counts = count_labels(dataset, rows_of[clients[rank].client]);
    if (!std::ranges::equal(counts, spare, std::less_equal{})) continue;
    std::ranges::transform(spare, counts, spare.begin(), std::minus{});
    taken.insert(clients[rank].client);
  }
  return take(rows, [&](Row row) { return taken.contains(dataset.origins[row].client); });
}

// Takes a sample of the rows, and weighs it to stand for them all. Where there are many clients it
// is some of those, which serves two views at once. Rows that they cannot stand for, such as a busy
// client's, are sampled in short stretches.
void take_sample(const Dataset& dataset, Rows& rows, std::span<const ClientFlows> clients,
                 const std::vector<bool>& scarce, Split& split) {
  const auto weigh = [&](const Rows& sample, const Rows& rest) {
    const std::vector<std::size_t> taken = count_labels(dataset, sample);
    const std::vector<std::size_t> left = count_labels(dataset, rest);
    for (const Row row : sample) {
      const std::size_t label = index_of(dataset.labels[row]);
      split.weights[row] += static_cast<float>(left[label]) / static_cast<float>(taken[label]);
    }
  };
  Rows represented;
  if (clients.size() >= kEnoughClients) {
    std::unordered_set<std::optional<std::uint64_t>> apart{std::nullopt};
    std::size_t flows = 0;
    for (const ClientFlows& client : clients) flows += client.flows;
    for (const ClientFlows& client : clients) {
      if (Count{client.flows, flows}.rate() > kBusyShare) apart.insert(client.client);
    }
    Rows ordinary = rows;
    take(ordinary, [&](Row row) { return apart.contains(dataset.origins[row].client); });
    const Rows sample = take_clients(dataset, ordinary);
    weigh(sample, ordinary);
    const std::vector<std::size_t> sampled = count_labels(dataset, sample);
    take_copies(dataset, rows, sample);
    represented = take(rows, [&](Row row) {
      return sampled[index_of(dataset.labels[row])] > 0 &&
             !apart.contains(dataset.origins[row].client);
    });
  }
  if (split.kind == SplitKind::kTime) weigh(take_stretches(dataset, rows, scarce), rows);
  rows.insert(rows.end(), represented.begin(), represented.end());
}

// Moves the held-out rows from `rows` to the split. It decides on the first of each row's copies.
void hold_out(const Dataset& dataset, Rows& rows, double share, const TrainOptions& options,
              Split& split) {
  Rows firsts = distinct(dataset, rows);
  std::unordered_map<std::uint64_t, Row> first_copies;
  for (const Row row : firsts) first_copies[dataset.origins[row].identity] = row;
  const std::vector<ClientFlows> clients = clients_of(dataset, firsts);
  Rows counted = firsts;
  const auto is_short = [&](Row row) { return !options.fills_window(dataset, row); };
  if (options.full_windows && !std::ranges::all_of(counted, is_short)) take(counted, is_short);
  std::vector<bool> scarce;
  for (const std::size_t count : count_labels(dataset, counted))
    scarce.push_back(is_scarce(count, counted.size(), dataset.names, options));

  Rows all = rows;
  split.latest = take_copies(dataset, all, take_latest(dataset, firsts, share));
  split.weights.assign(dataset.size(), 1);
  if (certifies(options)) take_sample(dataset, firsts, clients, scarce, split);
  split.held_out = std::move(rows);
  rows = take_copies(dataset, split.held_out, firsts);
  for (const Row row : split.held_out)
    split.weights[row] = split.weights[first_copies[dataset.origins[row].identity]];
}

// Whether most rows have a start, and not all the same.
bool is_timed(const Dataset& dataset, const Rows& rows) {
  std::vector<Time> starts;
  for (const Row row : rows) {
    if (dataset.starts[row] != kNoStart) starts.push_back(dataset.starts[row]);
  }
  return 2 * starts.size() >= rows.size() &&
         std::ranges::adjacent_find(starts, std::not_equal_to{}) != starts.end();
}

Split split_with(const Dataset& dataset, const TrainOptions& options, double share) {
  Rows rows = all_rows(dataset);
  Split split{.kind = is_timed(dataset, rows) ? SplitKind::kTime : SplitKind::kStratified};
  if (split.kind == SplitKind::kTime) {
    std::ranges::stable_sort(rows, {}, [&](Row row) { return dataset.starts[row]; });
  } else {
    std::ranges::shuffle(rows, std::mt19937_64(options.seed));
  }

  if (options.given_held_out > 0) {
    if (share == 0) throw BadRequest("--certify-on needs a limit to certify");
    split.held_out = split.latest = take_last(rows, options.given_held_out);
    if (split.kind != SplitKind::kTime || !is_timed(dataset, split.held_out))
      throw BadRequest("--certify-on needs the flows' starts, to measure bursts");
    split.kind = SplitKind::kGiven;
  }
  if (options.given_tuning > 0) split.tuning = take_last(rows, options.given_tuning);
  if (split.kind != SplitKind::kGiven && share > 0) hold_out(dataset, rows, share, options, split);
  split.training = rows;
  split.training.insert(split.training.end(), split.tuning.begin(), split.tuning.end());
  // Inputs that were given for different parts may overlap.
  take_copies(dataset, split.held_out, split.training);
  take_copies(dataset, split.latest, split.training);
  if (split.tuning.empty()) split.tuning = take_latest(dataset, rows, kTuningShare);
  split.fitting = std::move(rows);
  return split;
}

}  // namespace

std::vector<ClientFlows> clients_of(const Dataset& dataset, const Rows& rows) {
  std::map<std::uint64_t, std::size_t> flows;
  std::set<std::uint64_t> answered;
  for (const Row row : rows) {
    const Origin& origin = dataset.origins[row];
    if (origin.client) ++flows[*origin.client];
    if (origin.client && origin.answered) answered.insert(*origin.client);
  }
  std::size_t of_answered = 0;
  for (const std::uint64_t client : answered) of_answered += flows[client];
  std::vector<ClientFlows> clients;
  for (const auto& [client, count] : flows) {
    if (answered.contains(client) || 2 * of_answered <= rows.size())
      clients.push_back({client, count});
  }
  std::ranges::stable_sort(clients, std::greater{}, &ClientFlows::flows);
  return clients;
}

Rows distinct(const Dataset& dataset, Rows rows) {
  std::unordered_set<std::uint64_t> seen;
  std::erase_if(rows, [&](Row row) { return !seen.insert(dataset.origins[row].identity).second; });
  return rows;
}

bool certifies(const TrainOptions& options) {
  return options.rule == Rule::kCertified && (!options.limits.empty() || options.large_flows);
}

Split split_rows(const Dataset& dataset, const TrainOptions& options) {
  return split_with(dataset, options, latest_share(options));
}

Split split_rows(const Dataset& dataset, double share_to_hold_out, std::uint64_t seed) {
  return split_with(dataset, {.seed = seed}, share_to_hold_out);
}

Rows stratified_sample(const Dataset& dataset, Rows rows, std::size_t most, std::uint64_t seed) {
  std::vector<std::size_t> quotas = count_labels(dataset, rows);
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

}  // namespace flowsieve
