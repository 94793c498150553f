#include <thread>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <rte_thash.h>

#include "daemon/dataplane/limiter.h"
#include "daemon/dataplane/ports/eal.h"
#include "daemon/dataplane/ports/ring.h"
#include "daemon/dataplane/ports/steering.h"

namespace flowsieve::test {
namespace {

using namespace std::chrono_literals;

RC_GTEST_PROP(Steering, AgreesWithTheRssOfADevice,
              (const std::array<std::uint32_t, 9>& random, bool ipv4, std::uint8_t any)) {
  const unsigned workers = any % 64 + 1;
  const std::size_t address_words = ipv4 ? 1 : 4;
  std::vector<std::uint32_t> tuple(random.begin(), random.begin() + 2 * address_words + 1);
  FlowKey key{.ports = {static_cast<std::uint16_t>(tuple.back() >> 16),
                        static_cast<std::uint16_t>(tuple.back())}};
  for (std::size_t word = 0; word < 2 * address_words; ++word) {
    auto& bytes = key.addresses[word / address_words].bytes;
    if (ipv4) std::ranges::copy(Address::kIpv4Prefix, bytes.begin());
    boost::endian::store_big_u32(&bytes[ipv4 ? 12 : word % 4 * 4], tuple[word]);
  }
  alignas(4) std::array<std::uint8_t, 52> rss_key;
  for (std::size_t i = 0; i < rss_key.size(); ++i) rss_key[i] = kSymmetricRssKey[i % 2];
  const std::uint32_t hash = rte_softrss(tuple.data(), tuple.size(), rss_key.data());
  RC_ASSERT(Steering(workers).owner_of(key) == Steering::worker_at(hash, workers));
}

TEST(Steering, SpreadsTheFlowsOfTwoHostsEvenly) {
  const Steering steering(4);
  std::array<int, 4> flows{};
  for (std::uint16_t port = 32768; port < 60000; port += 2)
    ++flows[steering.owner_of({.ports = {port, 443}})];
  for (const int count : flows) EXPECT_NEAR(count, 3404, 100);
}

TEST(SharedRing, KeepsEachWritersItemsWholeAndInOrder) {
  constexpr int kWriters = 3;
  constexpr int kEach = 20'000;
  struct Item {
    int writer;
    int number;
  };
  SharedRing<Item> ring(4096);
  std::array<std::jthread, kWriters> writers;
  for (int writer = 0; writer < kWriters; ++writer) {
    writers[writer] = std::jthread([&ring, writer] {
      for (Item item{writer, 0}; item.number < kEach; ++item.number) {
        while (ring.push({&item, 1}) == 0) std::this_thread::yield();
      }
    });
  }
  std::array<int, kWriters> next{};
  std::array<Item, kMaxBurst> items{};
  for (int left = kWriters * kEach; left > 0; std::this_thread::yield()) {
    for (const Item& item : std::span(items.data(), ring.pop(items))) {
      EXPECT_EQ(item.number, next.at(item.writer)++);
      --left;
    }
  }
  EXPECT_EQ(ring.size(), 0);
}

class Limits : public testing::Test {
 protected:
  // The meter takes its clock's rate from DPDK.
  static void SetUpTestSuite() { static const Eal eal({}); }

  static constexpr Treatment kMegabyte{
      .action = Action::kLimit, .rate = 1'000'000, .burst = 65'536};
};

TEST_F(Limits, HoldOneRateHoweverTrafficFallsOnWorkers) {
  for (const int heavy_share : {50, 99, 100}) {
    Limiter limiter(kMegabyte, 2);
    int bytes = 0;
    for (int packet = 0; packet < 100'000; ++packet) {
      if (limiter.admit(packet % 100 < heavy_share ? 0 : 1, 500, Instant(packet * 100us)))
        bytes += 500;
    }
    EXPECT_NEAR(bytes, 10'065'536, 20'000) << heavy_share;
  }
}

TEST_F(Limits, HoldTheRateForDatagramsLargerThanTheBucket) {
  Limiter limiter({.action = Action::kLimit, .rate = 1'000'000, .burst = 16'384}, 1);
  int passed = 0;
  for (int packet = 0; packet < 10'000; ++packet)
    passed += limiter.admit(0, 50'000, Instant(packet * 1ms));
  EXPECT_EQ(passed, 200);
}

TEST_F(Limits, GrantNoMoreToWorkersThatRace) {
  Limiter limiter(kMegabyte, 2);
  std::atomic<int> bytes = 0;
  std::atomic<int> packets = 0;
  const auto offer = [&](unsigned worker) {
    for (int packet = 0; packet < 1'000'000; packet = ++packets) {
      if (limiter.admit(worker, 100, Instant(packet * 10us))) bytes += 100;
    }
  };
  {
    const std::jthread other(offer, 1);
    offer(0);
  }
  EXPECT_GT(bytes, 65'536);
  EXPECT_LT(bytes, 10'120'000);
}

TEST_F(Limits, KeepTheirBucketsOverAReload) {
  const Policy policy{.treatments = {kMegabyte}};
  const Limiters before(policy, 1, {});
  ASSERT_TRUE(before.of(ClassId{}, 0).admit(0, 65'000, {}));
  const Limiters after(policy, 1, before);
  EXPECT_FALSE(after.of(ClassId{}, 0).admit(0, 65'000, {}));
  EXPECT_TRUE(after.of(ClassId{}, 1).admit(0, 65'000, {}));
}

}  // namespace
}  // namespace flowsieve::test
