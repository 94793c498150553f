#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "cli/ctl/views.h"

namespace flowsieve {
namespace {

TEST(StatusView, AddsTheCountersThatItsLinesDoNotName) {
  const RpcValue status = RpcValue::parse(R"({
    "attachment": "tap", "mode": "observe", "uptime_seconds": 1, "ports": [], "classes": [],
    "model": {"id": "3f2a9c", "source": "shipped"}, "reloads": {}, "drift": null, "shadow": null,
    "audit": {"one_in": 0, "limits": [], "suspended": []},
    "flows": {"active": 1, "pending": 2, "capacity": 3, "begun": 4, "ended": {"closed": 5},
              "split": 6, "merged": {"early": 7, "late": 0}}})");
  EXPECT_THAT(status_view(status),
              testing::HasSubstr("Flows    1 of 3 in the table, 2 pending, ended 5 (closed 5), "
                                 "split 6, merged 7 (early 7)\n"));
}

}  // namespace
}  // namespace flowsieve
