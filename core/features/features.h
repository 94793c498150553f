// The numbers that a model may read of a flow. Model files refer to them by name, so a name never
// changes its meaning.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/flow/observation.h"

namespace flowsieve {

inline constexpr std::size_t kMaxRuns = 10;
inline constexpr std::size_t kMaxSidePackets = 8;

// Places in a FeatureVector. The first three and the last two begin a series: data1, data2, ...
enum Feature : std::uint8_t {
  kData,                            // signed size of the Nth packet with payload
  kRun = kData + kMaxWindowLength,  // signed total of the Nth run of payload in one direction
  kPacket = kRun + kMaxRuns,        // signed size of the Nth packet, bare ones included
  kClientBytes = kPacket + kMaxWindowLength,
  kServerBytes,
  kClientDataPackets,
  kServerDataPackets,
  kClientFins,
  kWindowScale,
  kClientTruncatedBytes,
  kServerTruncatedPackets,
  kTurns,           // how many runs there are
  kAlignment,       // the largest power of two, up to 16, that divides every size
  kLargest,         // of the sizes, in either direction
  kClientSmallest,  // of the client's sizes
  kClientLargest,
  kSmallest,      // in either direction
  kSpread,        // from the smallest to the largest
  kClientSpread,  // likewise
  kDataPackets,
  kClientSecond,     // the size of the client's second packet with payload
  kServerFirst,      // likewise, without a sign
  kRejoinder,        // the signed size of the packet that begins the third run
  kGrowth,           // by how much the server's first size exceeds the client's
  kGrowthAlignment,  // as kAlignment, of that alone
  kFirstAlignment,   // and of the first size alone
  kTlsMarks,         // how many of the first size and the rejoinder are typical of TLS
  kBittorrentMark,   // 1 if the sizes are those of its handshake
  kOverUdp,          // 1, or 0 for TCP
  kClientData,       // the size of the client's Nth packet with payload
  kServerData = kClientData + kMaxSidePackets,  // likewise, without a sign
  kFeatureCount = kServerData + kMaxSidePackets,
};

// The payload that a 68-byte snap length keeps. The rest counts as truncated.
inline constexpr std::int32_t kSnappedPayload = 14;

// What a flow lacks is zero.
using FeatureVector = std::array<float, kFeatureCount>;

FeatureVector features_of(const Observation& observation);

// In the order of a FeatureVector.
const std::vector<std::string>& feature_names();

// False for what lies past such a window's end, and for what needs bare packets that it leaves out.
bool applies_to(std::size_t feature, WindowSpec window);

// Such features look good on the network that they were trained on, and fail on the next.
bool describes_host_or_path(std::size_t feature);

// The five that Nechay, Pointurier and Coates selected.
inline constexpr std::array kPublishedFeatures{kClientBytes, kClientFins, kWindowScale,
                                               kClientTruncatedBytes, kServerTruncatedPackets};

}  // namespace flowsieve
