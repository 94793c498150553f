#include "core/features/features.h"

#include <algorithm>
#include <cstdlib>

namespace flowsieve {
namespace {

constexpr std::int32_t kMostAlignment = 16;  // a cipher's block

void add_to_totals(std::int32_t size, FeatureVector& features) {
  const std::int32_t truncated = std::max(std::abs(size) - kSnappedPayload, 0);
  features[kLargest] = std::max(features[kLargest], static_cast<float>(std::abs(size)));
  if (size > 0) {
    features[kClientBytes] += static_cast<float>(size);
    features[kClientDataPackets] += 1;
    features[kClientTruncatedBytes] += static_cast<float>(truncated);
    if (features[kClientSmallest] == 0 || static_cast<float>(size) < features[kClientSmallest]) {
      features[kClientSmallest] = static_cast<float>(size);
    }
  } else {
    features[kServerBytes] -= static_cast<float>(size);
    features[kServerDataPackets] += 1;
    features[kServerTruncatedPackets] += static_cast<float>(truncated > 0);
  }
}

}  // namespace

FeatureVector features_of(const Observation& observation) {
  FeatureVector features{};
  std::size_t data_packets = 0;
  std::size_t runs = 0;
  std::int32_t previous = 0;
  std::int32_t size_bits = kMostAlignment;
  for (std::size_t packet = 0; packet < observation.count; ++packet) {
    if (observation.kinds[packet] == PacketKind::kFin &&
        observation.directions[packet] == Direction::kToServer) {
      features[kClientFins] += 1;
    }
    const std::int32_t size = observation.sizes[packet];
    if (size == 0) continue;
    features[kPacket + packet] = static_cast<float>(size);
    features[kData + data_packets++] = static_cast<float>(size);
    if (previous == 0 || (size < 0) != (previous < 0)) ++runs;
    if (runs <= kMaxRuns) features[kRun + runs - 1] += static_cast<float>(size);
    add_to_totals(size, features);
    previous = size;
    size_bits |= size;
  }
  features[kTurns] = static_cast<float>(runs);
  if (runs > 0) features[kAlignment] = static_cast<float>(size_bits & -size_bits);
  features[kWindowScale] = observation.window_scale;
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
    all.insert(all.end(),
               {"client_bytes", "server_bytes", "client_data_packets", "server_data_packets",
                "client_fins", "window_scale", "client_truncated_bytes", "server_truncated_packets",
                "turns", "alignment", "largest", "client_smallest"});
    return all;
  }();
  return names;
}

bool applies_to(std::size_t feature, WindowSpec window) {
  const bool sees_bare_packets = window.kind == WindowKind::kPackets;
  if (feature < kRun) return feature - kData < window.length;
  if (feature < kPacket) return feature - kRun < window.length;
  if (feature < kClientBytes) return sees_bare_packets && feature - kPacket < window.length;
  return feature != kClientFins || sees_bare_packets;
}

bool describes_host_or_path(std::size_t feature) {
  return feature == kWindowScale || (feature >= kPacket && feature < kClientBytes);
}

}  // namespace flowsieve
