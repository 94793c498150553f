#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/flow/flow.h"
#include "core/policy/exemptions.h"

namespace flowsieve {

// A place in the workers' tables. A flow keeps its place, so one that lives through all the pages
// of a listing is in exactly one of them.
using FlowCursor = std::uint64_t;

// Every condition that is set must hold. Addresses and ports may match at either end.
struct FlowQuery {
  std::optional<ClassId> class_id;
  std::optional<Protocol> protocol;
  std::optional<Prefix> prefix;
  std::optional<std::uint16_t> port;
  FlowCursor cursor = 0;
  std::size_t limit = 100;

  bool matches(const Flow& flow) const {
    const auto& [addresses, ports, network, flow_protocol] = flow.key;
    return (!class_id || flow.verdict.class_id == *class_id) &&
           (!protocol || flow_protocol == *protocol) &&
           (!port || ports[0] == *port || ports[1] == *port) &&
           (!prefix || prefix->holds(addresses[0]) || prefix->holds(addresses[1]));
  }
};

struct FlowPage {
  std::vector<Flow> flows;
  std::optional<FlowCursor> next;  // none after the last page
};

}  // namespace flowsieve
