#include "core/flow/table.h"

#include <map>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "tests/support/tracker.h"

namespace flowsieve::test {
namespace {

FlowKey key_numbered(int number) {
  FlowKey key{.protocol = Protocol::kUdp};
  key.addresses[1].bytes[15] = static_cast<std::uint8_t>(number);
  if (number % 3 == 0) return key;
  // The others differ only in what the entry's extension holds, or in being IPv4.
  key.addresses[1].bytes[15] = static_cast<std::uint8_t>(number / 12);
  for (Address& address : key.addresses)
    std::ranges::copy(Address::kIpv4Prefix, address.bytes.begin());
  key.addresses[number % 2].bytes[0] = static_cast<std::uint8_t>(number % 12 - 1);
  return key;
}

// The table is often full, so that entries overflow into other buckets.
RC_GTEST_PROP(FlowTable, AgreesWithAPlainMap, (std::uint64_t seed)) {
  constexpr int kKeys = 120;
  FlowTable table(*rc::gen::inRange(1U, 60U), seed, false);
  std::map<int, FlowSlot> expected;
  const auto steps =
      *rc::gen::container<std::vector<int>>(400, rc::gen::resize(100, rc::gen::inRange(0, kKeys)));
  for (const int number : steps) {
    const FlowKey key = key_numbered(number);
    if (const auto found = expected.find(number); found != expected.end()) {
      table.erase(found->second);
      expected.erase(found);
    } else if (table.room() > 0) {
      expected[number] = table.insert(table.probe(key));
    } else if (number == 0) {
      table.grow(table.capacity() + 7);
    }
    RC_ASSERT(table.size() == expected.size());
  }
  for (int number = 0; number < kKeys; ++number) {
    const FlowKey key = key_numbered(number);
    RC_ASSERT(table.find(table.probe(key)) ==
              (expected.contains(number) ? expected[number] : kNoSlot));
  }
}

TEST(FlowTable, CountsPastThirtyTwoBits) {
  FlowTable table(1, 0, false);
  const FlowSlot slot = table.insert(table.probe(key_numbered(0)));
  table[slot].packets[1] = UINT32_MAX - 1;
  for (int i = 0; i < 3; ++i) table.count(slot, Direction::kToClient, 3'000'000'000);
  EXPECT_EQ(table.flow(slot).to_client().packets, (std::uint64_t{1} << 32) + 1);
  EXPECT_EQ(table.flow(slot).to_client().bytes, 9'000'000'000);
}

RC_GTEST_PROP(FlowTable, ExpiresWhatAPlainMapOfTimesWould, (std::uint64_t seed)) {
  using namespace std::chrono_literals;
  Tracker tracker({}, {.flows = 40, .openings = 40, .hash_seed = seed, .sweep_period = 0s});
  std::map<std::uint16_t, Time> last_seen;
  Time now = kEpoch;
  for (const std::uint8_t step : *rc::gen::arbitrary<Bytes>()) {
    now += 1s * (step % 13);
    const auto port = static_cast<std::uint16_t>(1 + step % 40);
    tracker.feed(Conversation::udp().from("10.0.0.1", port).at(now).client(1)).expire_at(now);
    last_seen[port] = now;
    std::erase_if(last_seen, [&](const auto& entry) { return now - entry.second > 60s; });

    std::map<std::uint16_t, Time> live;
    const FlowTable& table = tracker.pipeline().flows();
    for (FlowSlot slot = 0; slot < table.slot_end(); ++slot) {
      if (table[slot].live()) live[table.flow(slot).client().port] = table[slot].last;
    }
    RC_ASSERT(live == last_seen);
  }
}

}  // namespace
}  // namespace flowsieve::test
