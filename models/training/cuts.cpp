#include "models/training/cuts.h"

#include <algorithm>

#include "core/flow/opening.h"

namespace flowsieve {
namespace {

constexpr std::size_t kCutsPerFlow = 4;

// Whoever sends the first datagram that is seen is taken for the client.
Opening opening_of(std::span<const Datagram> datagrams) {
  Opening opening{};
  opening.begin(FlowSlot{}, Protocol::kUdp);
  Instant now;
  for (const Datagram& datagram : datagrams) {
    now += std::chrono::milliseconds{datagram.gap};
    const bool from_client = datagram.direction == datagrams.front().direction;
    opening.record({.payload_size = datagram.size},
                   from_client ? Direction::kToServer : Direction::kToClient, now);
  }
  return opening;
}

// One from each part of the flow, at a place that its sizes pick.
Rows append_cuts_of(Dataset& dataset, Row flow) {
  const std::vector<Datagram> datagrams = dataset.datagrams[flow];
  Rows cuts;
  if (datagrams.size() < kStretch || dataset.origins[flow].midway) return cuts;
  const auto repeat = [&](auto& column) {
    if (dataset.covers(column)) column.push_back(column[flow]);
  };
  const std::size_t part = (datagrams.size() - kShortestStretch) / kCutsPerFlow;
  for (std::size_t cut = 0; cut < kCutsPerFlow; ++cut) {
    const std::uint64_t random = hash_of(std::as_bytes(std::span(datagrams)), cut);
    const Opening opening =
        opening_of(std::span(datagrams).subspan(1 + cut * part + random % part));
    const Trace trace = opening.trace(dataset.window.kind);
    cuts.push_back(static_cast<Row>(dataset.size()));
    dataset.windows.push_back(trace.window.first(dataset.window.length));
    dataset.datagrams.emplace_back(trace.datagrams.begin(), trace.datagrams.end());
    repeat(dataset.starts);
    repeat(dataset.origins);
    dataset.origins.back().midway = true;
    repeat(dataset.protocols);
    repeat(dataset.bytes);
    repeat(dataset.labels);  // last, since it sets the size
  }
  return cuts;
}

// The later flows as after a restart: each long one stands for itself by one of its cuts.
View joined_midway(View later, const std::vector<Rows>& cuts) {
  later.name = {ViewKind::kMidway};
  for (Row& row : later.rows) {
    if (!cuts[row].empty()) row = cuts[row][row % kCutsPerFlow];
  }
  return later;
}

}  // namespace

void add_cuts(Dataset& dataset, Split& split, std::vector<View>& views) {
  if (!dataset.of_flows()) return;
  std::vector<Rows> cuts;
  for (const Row flow : all_rows(dataset)) cuts.push_back(append_cuts_of(dataset, flow));
  const auto cuts_of = [&](const Rows& flows) {
    Rows rows;
    for (const Row flow : flows) rows.insert(rows.end(), cuts[flow].begin(), cuts[flow].end());
    return rows;
  };
  for (Rows* part : {&split.fitting, &split.tuning, &split.training})
    std::ranges::copy(cuts_of(*part), std::back_inserter(*part));
  const Rows held_out = cuts_of(split.held_out);
  if (views.empty() || held_out.empty()) return;
  views.push_back(joined_midway(views.front(), cuts));
  views.push_back(plain_view(held_out));
  views.back().name = {ViewKind::kCuts};
}

}  // namespace flowsieve
