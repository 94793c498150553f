#include "io/events/eve.h"

#include <arpa/inet.h>
#include <boost/endian/conversion.hpp>
#include <gtest/gtest.h>

#include "io/events/community_id.h"
#include "io/events/flow_text.h"
#include "tests/support/tracker.h"

namespace flowsieve::test {
namespace {

Flow flow_between(Conversation start) { return track(start.syn().syn_ack()).flow; }

TEST(CommunityId, MatchesTheSpecificationsExampleInBothDirections) {
  for (const auto& conversation :
       {Conversation::tcp().from("128.232.110.120", 34855).to("66.35.250.204", 80),
        Conversation::tcp().to("128.232.110.120", 34855).from("66.35.250.204", 80)}) {
    EXPECT_EQ(CommunityId(flow_between(conversation).key).view(), "1:LQU9qZlK+B5F3KDmev6m5PMibrg=");
  }
}

TEST(Eve, WritesAFlowWithSuricatasFieldNames) {
  Flow flow =
      flow_between(Conversation::tcp().from("128.232.110.120", 34855).to("66.35.250.204", 80));
  flow.verdict = {.score = -0.25F, .reason = Reason::kNoMatch};
  std::string line;
  append_eve(line, flow, {.end = EndReason::kClosed, .class_name = "a\"b\n", .model = "m1"});
  EXPECT_EQ(
      line,
      R"({"timestamp":"2023-11-14T22:13:20.010000+0000","event_type":"flow","flow_id":)" +
          std::to_string(flow_id(flow)) +
          R"(,"community_id":"1:LQU9qZlK+B5F3KDmev6m5PMibrg=","src_ip":"128.232.110.120",)"
          R"("src_port":34855,"dest_ip":"66.35.250.204","dest_port":80,"proto":"TCP",)"
          R"("flow":{"pkts_toserver":1,"pkts_toclient":1,"bytes_toserver":62,)"
          R"("bytes_toclient":62,"start":"2023-11-14T22:13:20.000000+0000",)"
          R"("end":"2023-11-14T22:13:20.010000+0000","age":0,"reason":"closed"},)"
          R"("reason":"no-match","score":-0.2500,"class":"a\"b\n","action":"pass","model":"m1"})");
}

TEST(FlowText, WritesIpv6EndpointsInBrackets) {
  const Flow flow = flow_between(Conversation::tcp().from("2001:0db8:0:0::1", 7).to("::1", 80));
  EXPECT_EQ(to_string(flow.client()), "[2001:db8::1]:7");
}

TEST(FlowText, WritesIpv6AsInetNtopDoesWhereverTheZerosAre) {
  for (unsigned zeros = 0; zeros < 256; ++zeros) {
    for (const unsigned group : {0x1U, 0x20U, 0xabcU, 0xf00dU}) {
      Address address{};
      for (std::size_t at = 0; at < 8; ++at) {
        if ((zeros >> at & 1) == 0)
          boost::endian::store_big_u16(&address.bytes[2 * at], group + at);
      }
      std::array<char, INET6_ADDRSTRLEN> text{};
      EXPECT_EQ(to_string(address), inet_ntop(AF_INET6, &address, text.data(), text.size()));
    }
  }
}

}  // namespace
}  // namespace flowsieve::test
