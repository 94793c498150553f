#include "core/policy/policy.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "core/policy/dscp.h"
#include "tests/support/bytes.h"

namespace flowsieve::test {
namespace {

RC_GTEST_PROP(Dscp, ChangesOnlyItsBitsAndKeepsAnIpv4ChecksumRight,
              (std::uint16_t id, std::uint8_t traffic_class, std::uint8_t any)) {
  const auto header_with = [&](int second_byte) {
    Bytes header = ip("192.0.2.1", "198.51.100.7", 17, {}, id);
    header[1] = second_byte;
    header[10] = header[11] = 0;
    std::ranges::copy(be16(internet_checksum(header)), header.begin() + 10);
    return header;
  };
  const std::uint8_t dscp = any % 64;
  Bytes header = header_with(traffic_class);
  set_dscp(header.data(), dscp);
  RC_ASSERT(header == header_with(dscp << 2 | (traffic_class & 3)));
}

TEST(Dscp, KeepsEcnAndTheFlowLabelOfIpv6) {
  Bytes header = join({be32(0x6ff'abcde), Bytes(36, 7)});
  set_dscp(header.data(), 46);
  EXPECT_EQ(header, join({be32(0x6bb'abcde), Bytes(36, 7)}));
}

// Few bits vary, on both sides of the middle, so that prefixes often nest and match.
Address sparse_address(std::uint8_t bits) {
  Address address{};
  address.bytes[7] = bits >> 4;
  address.bytes[8] = bits << 4;
  return address;
}

RC_GTEST_PROP(Exemptions, CoverAnAddressThatAnyPrefixHolds,
              (const std::vector<std::pair<std::uint8_t, std::uint8_t>>& picks,
               std::uint8_t bits)) {
  std::vector<Prefix> prefixes;
  bool expected = false;
  for (const auto& [base, any] : picks) {
    const int ignored = any % 6;
    prefixes.emplace_back(sparse_address(base), 68 - ignored);
    expected |= base >> ignored == bits >> ignored;
  }
  Exemptions exemptions;
  exemptions.set_prefixes(prefixes);
  const FlowKey key{.addresses = {Address{{0xfd}}, sparse_address(bits)}};
  RC_ASSERT(exemptions.cover(key, 0) == expected);
}

TEST(Policy, ActsOnlyOnFlowsThatTheModelJudged) {
  const Policy policy{.treatments = {{.action = Action::kDrop}}};
  for (const auto& row : kReasons) {
    const bool judged = row.name == "match" || row.name == "no-match";
    EXPECT_EQ(policy.action_for({.reason = row.value}, {}, {}, 0),
              judged ? Action::kDrop : Action::kPass);
  }
  EXPECT_EQ(policy.action_for({.class_id = ClassId{7}, .reason = Reason::kMatch}, {}, {}, 0),
            Action::kPass);
}

}  // namespace
}  // namespace flowsieve::test
