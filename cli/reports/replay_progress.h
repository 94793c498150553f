#pragma once

#include <memory>
#include <string>

#include <fmt/core.h>

#include "cli/reports/progress.h"
#include "io/capture/pass.h"

namespace flowsieve {

// Shows how far a pass has come, until the result is destroyed. Rows that scroll past on a terminal
// are progress enough: pass `silent` then.
inline ReportProgress replay_progress(const std::string& activity, bool silent = false) {
  return [silent, progress = std::make_shared<Progress>(activity)](
             std::optional<double> share, const PipelineCounters& counters) {
    if (silent || !progress->due()) return;
    progress->update(share,
                     fmt::format("{} packets, {} flows", counters.packets, counters.flows_begun));
  };
}

}  // namespace flowsieve
