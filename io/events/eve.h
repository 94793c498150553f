// Flows as JSON events, with the field names of Suricata's EVE log.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/flow/flow.h"

namespace flowsieve {

enum class EveType : std::uint8_t { kVerdict, kFlow };

// What an event says besides the flow's own values.
struct EveDetails {
  EveType type = EveType::kFlow;
  std::optional<EndReason> end;  // none for a flow that goes on
  std::string_view class_name;
  std::string_view action = "pass";
  std::string_view model;
  std::string_view more;  // further members as JSON, each led by a comma
};

// The same in both events of a flow, and small enough to be exact in any JSON reader.
std::uint64_t flow_id(const Flow& flow);

// Appends one JSON object, without a newline. Its timestamp is that of the flow's last packet.
void append_eve(std::string& out, const Flow& flow, const EveDetails& details);

// Appends `text` in quotes.
void append_json_string(std::string& out, std::string_view text);

}  // namespace flowsieve
