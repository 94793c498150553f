#include "daemon/cli/extract.h"

#include "daemon/cli/replay_progress.h"
#include "daemon/offline/extract.h"
#include "daemon/offline/output_file.h"

namespace flowsieve {

void extract(const ExtractOptions& options) {
  Replay replay(find_captures(options.inputs, warn), warn);
  const auto labeller = make_labeller(options.label);
  OutputFile out(options.output);
  const ExtractCounts counts = extract_table(
      replay, labeller.get(), [&](std::string_view text) { out.write(text); },
      replay_progress("Extracting", out.is_terminal()));
  if (counts.flows == 0) replay.throw_failures();  // nothing to replace a file with
  out.commit();
  if (labeller && counts.labelled < counts.flows) {
    warn(fmt::format("{} has no label for {} of {} flows", options.label,
                     counts.flows - counts.labelled, counts.flows));
  }
  replay.throw_failures();
}

}  // namespace flowsieve
