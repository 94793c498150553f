#include "models/training/views.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace flowsieve {
namespace {

constexpr std::uint32_t kLeastBlocks = 20;
constexpr std::size_t kLeastNewClients = 5;

// A capture taken on one host has a few flows that others began. The more such hosts, the smaller
// their share must be to count as strays.
constexpr double kStrayShare = 0.005;
constexpr double kStrayShareOfFewHosts = 0.02;
constexpr std::size_t kFewHosts = 10;

// Numbers the blocks of time between which errors may vary, for rows in order of time: hours where
// there are enough of them and none is crowded.
std::vector<std::uint32_t> time_blocks(const Dataset& dataset, const Rows& rows) {
  std::vector<std::uint32_t> blocks(rows.size());
  if (rows.empty()) return blocks;
  const auto hour = [&](std::size_t index) {
    return dataset.starts[rows[index]].time_since_epoch() / std::chrono::hours{1};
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

class ViewMaker {
 public:
  ViewMaker(const Dataset& dataset, const Split& split, const TrainOptions& options,
            bool full_windows)
      : dataset_(dataset), split_(split), options_(options), full_windows_(full_windows) {}

  void add_views(std::vector<View>& views) const {
    // Full windows are often few, so their first view takes all that were held out.
    views.push_back(over_time(ViewKind::kLater, full_windows_ ? split_.held_out : split_.latest));
    if (split_.kind == SplitKind::kTime) views.push_back(throughout());

    const std::size_t clients = count_clients(dataset_, all_rows(dataset_));
    if (const Rows rows = of_new_clients();
        clients >= kEnoughClients && clients_of(dataset_, rows).size() >= kLeastNewClients) {
      views.push_back(new_clients(rows));
    } else if (clients > 1 && split_.kind != SplitKind::kGiven) {
      views.push_back(even_clients());
    }

    // A stage does best on what it was fitted on, so this proves nothing. But it catches a
    // look-alike that is in no held-out flow, such as one burst or one much repeated row.
    if (split_.kind != SplitKind::kGiven)
      views.push_back(over_time(ViewKind::kAll, all_rows(dataset_)));
  }

 private:
  // Errors cluster in time. Without times, only copies are known to belong together.
  View over_time(ViewKind kind, Rows rows) const {
    std::ranges::stable_sort(rows, {}, [&](Row row) { return dataset_.starts[row]; });
    View view = clustered(kind, rows, &Origin::identity, &Origin::identity);
    if (split_.kind == SplitKind::kStratified) return view;
    const std::vector<std::uint32_t> blocks = time_blocks(dataset_, view.rows);
    for (std::size_t at = 0; at < blocks.size(); ++at) view.trials[at].cluster = blocks[at];
    return view;
  }

  View throughout() const {
    View view = over_time(ViewKind::kThroughout, split_.held_out);
    for (std::size_t at = 0; at < view.rows.size(); ++at)
      view.trials[at].weight = split_.weights[view.rows[at]];
    return view;
  }

  Rows of_new_clients() const {
    std::unordered_set<std::optional<std::uint64_t>> fitted{std::nullopt};
    for (const Row row : split_.training) fitted.insert(dataset_.origins[row].client);
    Rows rows = split_.held_out;
    std::erase_if(rows, [&](Row row) { return fitted.contains(dataset_.origins[row].client); });
    return rows;
  }

  // Errors cluster by client, and a client that repeats an exchange shows nothing new.
  View new_clients(const Rows& rows) const {
    const auto client = [](const Origin& origin) { return *origin.client; };
    const auto own_exchange = [](const Origin& origin) { return *origin.client ^ origin.exchange; };
    return evened(clustered(ViewKind::kNewClients, rows, client, own_exchange));
  }

  // A client with most of the flows is left out: the other views already speak of it.
  View even_clients() const {
    Rows rows = split_.held_out;
    const std::vector<ClientFlows> clients = clients_of(dataset_, rows);
    if (!clients.empty() && 2 * clients.front().flows > rows.size())
      std::erase_if(
          rows, [&](Row row) { return dataset_.origins[row].client == clients.front().client; });
    return evened(over_time(ViewKind::kEvenClients, rows));
  }

  // No client weighs more than the least of the busiest quarter, or than the second busiest.
  View evened(View view) const {
    const std::vector<ClientFlows> clients = clients_of(dataset_, view.rows);
    if (clients.size() < 2) return view;
    const auto most =
        static_cast<float>(clients[std::max<std::size_t>(clients.size() / 4, 1)].flows);
    std::unordered_map<std::optional<std::uint64_t>, float> flows;
    for (const Row row : view.rows) ++flows[dataset_.origins[row].client];
    for (std::size_t at = 0; at < view.rows.size(); ++at)
      view.trials[at].weight = std::min(1.0F, most / flows[dataset_.origins[view.rows[at]].client]);
    return view;
  }

  // Rows with the same `unit_of` are one piece of evidence.
  View clustered(ViewKind kind, const Rows& rows, auto cluster_of, auto unit_of) const {
    View view{{kind, full_windows_}, rows};
    if (full_windows_)
      std::erase_if(view.rows, [&](Row row) { return !options_.fills_window(dataset_, row); });
    std::unordered_map<std::uint64_t, std::uint32_t> clusters;
    std::unordered_set<std::uint64_t> units;
    for (const Row row : view.rows) {
      const Origin& origin = dataset_.origins[row];
      view.trials.push_back(
          {.cluster =
               clusters.try_emplace(std::invoke(cluster_of, origin), clusters.size()).first->second,
           .repeat = !units.insert(std::invoke(unit_of, origin)).second});
    }
    return view;
  }

  const Dataset& dataset_;
  const Split& split_;
  const TrainOptions& options_;
  bool full_windows_;
};

}  // namespace

View plain_view(const Rows& rows) {
  return {.rows = rows, .trials = std::vector<Trial>(rows.size())};
}

std::vector<View> views_of(const Dataset& dataset, const Split& split,
                           const TrainOptions& options) {
  std::vector<View> views;
  ViewMaker(dataset, split, options, /*full_windows=*/false).add_views(views);
  const std::size_t filled = std::ranges::count_if(
      all_rows(dataset), [&](Row row) { return options.fills_window(dataset, row); });
  if (options.full_windows && filled > 0 && filled < dataset.size())
    ViewMaker(dataset, split, options, /*full_windows=*/true).add_views(views);
  return views;
}

std::size_t count_clients(const Dataset& dataset, const Rows& rows) {
  const auto named =
      std::ranges::count_if(rows, [&](Row row) { return dataset.origins[row].client.has_value(); });
  if (named == 0 || 2 * named < std::ssize(rows)) return 0;
  const std::vector<ClientFlows> clients = clients_of(dataset, rows);
  std::size_t flows = 0;
  for (const ClientFlows& client : clients) flows += client.flows;
  const double others = Count{flows - clients.front().flows, flows}.rate();
  return others <= (clients.size() <= kFewHosts ? kStrayShareOfFewHosts : kStrayShare)
             ? 1
             : clients.size();
}

Rows rows_behind(const Constraint& constraint, std::span<const ClassId> labels, Rows rows) {
  std::erase_if(rows, [&](Row row) { return !constraint.rests_on(labels[row]); });
  return rows;
}

}  // namespace flowsieve
