#include "io/events/eve.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "io/events/community_id.h"
#include "io/events/flow_text.h"

namespace flowsieve {
namespace {

void add_identity(RowText& row, const Flow& flow) {
  const Endpoint client = flow.client();
  const Endpoint server = flow.server();
  row.add(R"(,"flow_id":)", flow_id(flow), R"(,"community_id":")", CommunityId(flow.key).view(),
          R"(","src_ip":")", client.address, R"(","src_port":)", client.port, R"(,"dest_ip":")",
          server.address, R"(","dest_port":)", server.port, R"(,"proto":")",
          name_of(flow.key.protocol), '"');
  if (flow.vlan != 0) row.add(R"(,"vlan":[)", flow.vlan, ']');
  if (flow.tunnel == Tunnel::kNone) return;
  row.add(R"(,"tunnel":{"type":")", name_of(flow.tunnel), '"');
  if (flow.key.network != 0) row.add(R"(,"network":)", std::uint32_t{flow.key.network});
  row.add('}');
}

void add_traffic(RowText& row, const Flow& flow, std::optional<EndReason> end) {
  const auto age = std::chrono::floor<std::chrono::seconds>(flow.last - flow.start);
  row.add(R"(,"flow":{"pkts_toserver":)", flow.to_server().packets, R"(,"pkts_toclient":)",
          flow.to_client().packets, R"(,"bytes_toserver":)", flow.to_server().bytes,
          R"(,"bytes_toclient":)", flow.to_client().bytes, R"(,"start":")", flow.start,
          R"(","end":")", flow.last, R"(","age":)", age.count());
  if (end) row.add(R"(,"reason":")", name_of(*end), '"');
  row.add('}');
}

}  // namespace

std::uint64_t flow_id(const Flow& flow) {
  return flow.key.hash(static_cast<std::uint64_t>(flow.start.time_since_epoch().count())) >> 11;
}

void append_json_string(std::string& out, std::string_view text) {
  const auto plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  if (std::ranges::all_of(text, plain)) {
    out.append(1, '"').append(text).append(1, '"');
  } else {
    out += nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  }
}

void append_eve(std::string& out, const Flow& flow, const EveDetails& details) {
  RowText row;
  row.add(R"({"timestamp":")", flow.last, R"(","event_type":")",
          details.type == EveType::kVerdict ? "verdict" : "flow", '"');
  add_identity(row, flow);
  add_traffic(row, flow, details.end);
  row.add(R"(,"reason":")", name_of(flow.verdict.reason), R"(","score":)", flow.verdict.score);
  if (flow.verdict.look != 0) row.add(R"(,"look":)", flow.verdict.look);
  if (flow.sampled) row.add(R"(,"sampled":true)");
  if (flow.recalled) row.add(R"(,"remembered":true)");
  if (flow.verdict.large) row.add(R"(,"large":true)");
  out += row.add(R"(,"class":)").view();
  append_json_string(out, details.class_name);
  out += R"(,"action":)";
  append_json_string(out, details.action);
  out += R"(,"model":)";
  append_json_string(out, details.model);
  out.append(details.more).append(1, '}');
}

}  // namespace flowsieve
