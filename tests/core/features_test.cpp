#include "core/features/features.h"

#include <map>

#include <gmock/gmock.h>

namespace flowsieve::test {
namespace {

using testing::Pair;
using testing::UnorderedElementsAre;

Observation window_of(std::string_view history, const std::vector<int>& sizes) {
  Observation observation{.count = static_cast<std::uint8_t>(sizes.size())};
  for (std::size_t packet = 0; packet < sizes.size(); ++packet) {
    observation.sizes[packet] = sizes[packet];
    observation.kinds[packet] = static_cast<PacketKind>(std::toupper(history[packet]));
    observation.directions[packet] =
        std::isupper(history[packet]) ? Direction::kToServer : Direction::kToClient;
  }
  return observation;
}

std::map<std::string, float> nonzero_features(const Observation& observation) {
  const FeatureVector features = features_of(observation);
  std::map<std::string, float> named;
  for (std::size_t feature = 0; feature < kFeatureCount; ++feature) {
    if (features[feature] != 0) named[feature_names().at(feature)] = features[feature];
  }
  return named;
}

TEST(Features, OfAShortExchange) {
  Observation observation = window_of("SsADaddFf", {0, 0, 0, 517, 0, -1400, -10, 0, 0});
  observation.window_scale = 7;
  EXPECT_THAT(
      nonzero_features(observation),
      UnorderedElementsAre(
          Pair("data1", 517), Pair("data2", -1400), Pair("data3", -10), Pair("run1", 517),
          Pair("run2", -1410), Pair("packet4", 517), Pair("packet6", -1400), Pair("packet7", -10),
          Pair("client_bytes", 517), Pair("server_bytes", 1410), Pair("client_data_packets", 1),
          Pair("server_data_packets", 2), Pair("client_fins", 1), Pair("window_scale", 7),
          Pair("client_truncated_bytes", 503), Pair("server_truncated_packets", 1),
          Pair("turns", 2), Pair("alignment", 1), Pair("largest", 1400),
          Pair("client_smallest", 517), Pair("client_largest", 517), Pair("smallest", 10),
          Pair("spread", 1390), Pair("data_packets", 3), Pair("server_first", 1400),
          Pair("growth", 883), Pair("growth_alignment", 1), Pair("first_alignment", 1),
          Pair("tls_marks", 1), Pair("client1", 517), Pair("server1", 1400), Pair("server2", 10)));
}

TEST(Features, AlignmentIsThatOfEverySize) {
  EXPECT_EQ(features_of(window_of("DdD", {32, -92, 96}))[kAlignment], 4);
  EXPECT_EQ(features_of(window_of("Dd", {64, -128}))[kAlignment], 16);
  EXPECT_EQ(features_of(window_of("Ss", {0, 0}))[kAlignment], 0);
}

TEST(Features, GrowthNeedsAnAnswer) {
  const FeatureVector lookup = features_of(window_of("DDdd", {35, 37, -67, -91}));
  EXPECT_EQ(lookup[kGrowth], 32);
  EXPECT_EQ(lookup[kGrowthAlignment], 16);
  EXPECT_EQ(lookup[kClientSecond], 37);
  EXPECT_EQ(lookup[kClientSpread], 2);
  const FeatureVector unanswered = features_of(window_of("DD", {32, 32}));
  EXPECT_EQ(unanswered[kGrowth], 0);
  EXPECT_EQ(unanswered[kGrowthAlignment], 0);
}

TEST(Features, MarkTheSizesOfATlsHandshake) {
  const auto marks = [](int hello, int rejoinder) {
    return features_of(window_of("DddDD", {hello, -1400, -900, rejoinder, 200}))[kTlsMarks];
  };
  for (const int size : {6, 7, 51, 64, 80, 93, 126, 318}) EXPECT_EQ(marks(200, size), 1) << size;
  for (const int size : {1, 127, 200, 511, 1400}) EXPECT_EQ(marks(200, size), 0) << size;
  EXPECT_EQ(marks(517, 64), 2);
  EXPECT_EQ(features_of(window_of("dDd", {-517, 20, -64}))[kTlsMarks], 0);
}

TEST(Features, MarkTheSizesOfABittorrentHandshake) {
  EXPECT_EQ(features_of(window_of("Dd", {68, -68}))[kBittorrentMark], 1);
  EXPECT_EQ(features_of(window_of("DdDD", {301, -412, 230, 68}))[kBittorrentMark], 1);
  EXPECT_EQ(features_of(window_of("DdD", {301, -412, 124}))[kBittorrentMark], 1);
  EXPECT_EQ(features_of(window_of("DdD", {301, -68, 124}))[kBittorrentMark], 0);
}

TEST(Features, RunsSurviveAnotherSegmentSize) {
  const FeatureVector small = features_of(window_of("DdddD", {300, -1200, -1200, -600, 80}));
  const FeatureVector merged = features_of(window_of("DdD", {300, -3000, 80}));
  for (std::size_t run = kRun; run < kRun + kMaxRuns; ++run) EXPECT_EQ(small[run], merged[run]);
  EXPECT_EQ(merged[kRun + 1], -3000);
}

TEST(Features, RunsPastTheLastAreDropped) {
  const FeatureVector features =
      features_of(window_of("DdDdDdDdDdDd", {1, -2, 3, -4, 5, -6, 7, -8, 9, -10, 11, -12}));
  EXPECT_EQ(features[kRun + kMaxRuns - 1], -10);
  EXPECT_EQ(features[kPacket], 1);
}

TEST(Features, ADataWindowHasNoneOfBarePackets) {
  const WindowSpec window{WindowKind::kData, 3};
  EXPECT_TRUE(applies_to(kData + 2, window));
  EXPECT_FALSE(applies_to(kData + 3, window));
  EXPECT_FALSE(applies_to(kPacket, window));
  EXPECT_FALSE(applies_to(kClientFins, window));
}

}  // namespace
}  // namespace flowsieve::test
