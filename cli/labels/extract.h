#pragma once

#include <cstdint>

#include "cli/labels/labeller.h"
#include "io/capture/pass.h"

namespace flowsieve {

struct ExtractCounts {
  std::uint64_t flows = 0;
  std::uint64_t labelled = 0;
};

// Each at its greatest length.
struct BothWindows {
  Observation packets;
  Observation data;
};

BothWindows windows_of(const Opening& opening);

// Lines of a flow table, with their ends.
std::string flow_table_header();
void append_flow_table_row(std::string& out, const Flow& flow, std::string_view label,
                           const BothWindows& windows);

// Writes the flow table of a replay as CSV: a header, then a row a flow with both of its windows.
// `labeller` may be null. Call `Replay::throw_failures` afterwards.
ExtractCounts extract_table(Replay& replay, Labeller* labeller, const TextSink& out,
                            const ReportProgress& report);

}  // namespace flowsieve
