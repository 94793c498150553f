#include "core/features/features.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <utility>

#include "core/features/handshake_sizes.h"

namespace flowsieve {
namespace {

using WholeFeatures = std::array<std::int32_t, kFeatureCount>;

// The largest power of two, up to a cipher's block, that divides all sizes with these bits.
std::int32_t alignment_of(std::int32_t bits) {
  constexpr std::int32_t kBlock = 16;
  return (bits | kBlock) & -(bits | kBlock);
}

// What one side sent. Sizes have no sign here.
struct SideTotals {
  std::array<std::int32_t, kMaxWindowLength> sizes{};
  std::int32_t packets = 0;
  std::int32_t bytes = 0;
  std::int32_t smallest = INT32_MAX;
  std::int32_t largest = 0;
  std::int32_t truncated_packets = 0;
  std::int32_t truncated_bytes = 0;

  void add(std::int32_t size) {
    sizes[packets++] = size;
    bytes += size;
    smallest = std::min(smallest, size);
    largest = std::max(largest, size);
    truncated_packets += size > kSnappedPayload;
    truncated_bytes += std::max(size - kSnappedPayload, 0);
  }
};

void describe_sides(const SideTotals& client, const SideTotals& server, WholeFeatures& features) {
  features[kClientBytes] = client.bytes;
  features[kServerBytes] = server.bytes;
  features[kClientDataPackets] = client.packets;
  features[kServerDataPackets] = server.packets;
  features[kClientTruncatedBytes] = client.truncated_bytes;
  features[kServerTruncatedPackets] = server.truncated_packets;
  features[kClientLargest] = client.largest;
  features[kClientSmallest] = std::min(client.smallest, client.largest);
  features[kClientSpread] = client.largest - features[kClientSmallest];
  features[kLargest] = std::max(client.largest, server.largest);
  features[kSmallest] = std::min({client.smallest, server.smallest, features[kLargest]});
  features[kSpread] = features[kLargest] - features[kSmallest];
  std::copy_n(client.sizes.begin(), kMaxSidePackets, &features[kClientData]);
  std::copy_n(server.sizes.begin(), kMaxSidePackets, &features[kServerData]);
  features[kClientSecond] = client.sizes[1];
  features[kServerFirst] = server.sizes[0];
  const std::int32_t answered = std::min({client.packets, server.packets, 1});
  features[kGrowth] = answered * (server.sizes[0] - client.sizes[0]);
  features[kGrowthAlignment] = answered * alignment_of(features[kGrowth]);
  features[kBittorrentMark] =
      is_peer_handshake(std::span(client.sizes).first<3>(), server.sizes[0]);
}

// Directions follow no pattern, so nothing here branches on one.
void describe_payloads(const Observation& observation, WholeFeatures& features) {
  std::array<SideTotals, 2> sides;
  std::array<std::int32_t, kMaxWindowLength + 1> run_totals{};  // by number, from 1
  std::array<std::int32_t, kMaxWindowLength + 1> run_firsts{};
  std::int32_t packets = 0;
  std::int32_t runs = 0;
  std::int32_t size_bits = 0;
  std::size_t previous_side = sides.size();
  for (const std::int32_t size : std::span(observation.sizes).first(observation.count)) {
    if (size == 0) continue;
    const std::size_t side = size < 0;
    const std::int32_t turning = std::exchange(previous_side, side) != side;
    runs += turning;
    run_totals[runs] += size;
    run_firsts[runs] += turning * size;
    features[kData + packets++] = size;
    sides[side].add(std::abs(size));
    size_bits |= size;
  }
  if (packets == 0) return;
  std::copy_n(&run_totals[1], kMaxRuns, &features[kRun]);
  describe_sides(sides[0], sides[1], features);
  features[kDataPackets] = packets;
  features[kTurns] = runs;
  features[kAlignment] = alignment_of(size_bits);
  features[kFirstAlignment] = alignment_of(features[kData]);
  features[kRejoinder] = run_firsts[3];
  features[kTlsMarks] = (features[kData] == kPaddedTlsHello) + is_tls_answer_size(run_firsts[3]);
}

}  // namespace

FeatureVector features_of(const Observation& observation) {
  WholeFeatures whole{};
  describe_payloads(observation, whole);
  std::ranges::copy(observation.sizes, &whole[kPacket]);
  for (std::size_t packet = 0; packet < kMaxWindowLength; ++packet) {
    whole[kClientFins] += (observation.kinds[packet] == PacketKind::kFin) &
                          (observation.directions[packet] == Direction::kToServer);
  }
  whole[kWindowScale] = observation.window_scale;
  whole[kOverUdp] = observation.protocol == Protocol::kUdp;
  FeatureVector features;
  std::ranges::copy(whole, features.begin());
  return features;
}

const std::vector<std::string>& feature_names() {
  static const auto names = [] {
    std::vector<std::string> all;
    const auto add_series = [&](const char* stem, std::size_t length) {
      for (std::size_t n = 1; n <= length; ++n) all.push_back(stem + std::to_string(n));
    };
    add_series("data", kMaxWindowLength);
    add_series("run", kMaxRuns);
    add_series("packet", kMaxWindowLength);
    all.insert(all.end(), {"client_bytes",
                           "server_bytes",
                           "client_data_packets",
                           "server_data_packets",
                           "client_fins",
                           "window_scale",
                           "client_truncated_bytes",
                           "server_truncated_packets",
                           "turns",
                           "alignment",
                           "largest",
                           "client_smallest",
                           "client_largest",
                           "smallest",
                           "spread",
                           "client_spread",
                           "data_packets",
                           "client_second",
                           "server_first",
                           "rejoinder",
                           "growth",
                           "growth_alignment",
                           "first_alignment",
                           "tls_marks",
                           "bittorrent_mark",
                           "over_udp"});
    add_series("client", kMaxSidePackets);
    add_series("server", kMaxSidePackets);
    return all;
  }();
  return names;
}

bool applies_to(std::size_t feature, WindowSpec window) {
  const bool sees_bare_packets = window.kind == WindowKind::kPackets;
  if (feature < kRun) return feature - kData < window.length;
  if (feature < kPacket) return feature - kRun < window.length;
  if (feature < kClientBytes) return sees_bare_packets && feature - kPacket < window.length;
  if (feature >= kClientData) return (feature - kClientData) % kMaxSidePackets < window.length;
  return feature != kClientFins || sees_bare_packets;
}

bool describes_host_or_path(std::size_t feature) {
  return feature == kWindowScale || (feature >= kPacket && feature < kClientBytes);
}

}  // namespace flowsieve
