#include "cli/commands/extract.h"

#include "cli/labels/extract.h"
#include "cli/logs/json_log.h"
#include "cli/logs/log_table.h"
#include "cli/reports/replay_progress.h"
#include "io/capture/overwrite_check.h"
#include "io/system/errors.h"
#include "io/system/output_file.h"

namespace flowsieve {
namespace {

void extract_logs(const std::vector<Input>& logs, const ExtractOptions& options) {
  if (label_file(options.label) != options.label) {
    throw ExitError(kWrongUsage,
                    "for JSON logs, --label takes a CSV file with the columns time and label");
  }
  OutputFile out(options.output);
  extract_log_table(
      logs, {options.label, options.time, options.lags},
      [&](std::string_view row) { out.write_row(row); }, warn);
  out.commit();
}

void extract_captures(std::vector<Input> captures, const ExtractOptions& options) {
  if (!options.time.empty() || !options.lags.empty()) {
    throw ExitError(kWrongUsage, "--time and --lag are for JSON logs, not for captures");
  }
  Replay replay(std::move(captures), warn);
  const auto labeller = make_labeller(options.label);
  OutputFile out(options.output);
  const ExtractCounts counts = extract_table(
      replay, labeller.get(), [&](std::string_view row) { out.write_row(row); },
      replay_progress("Extracting", out.is_terminal()));
  if (counts.flows == 0) replay.throw_failures();  // nothing to replace a file with
  out.commit();
  if (labeller && counts.labelled < counts.flows) {
    warn(fmt::format("{} has no label for {} of {} flows", options.label,
                     counts.flows - counts.labelled, counts.flows));
  }
  replay.throw_failures();
}

}  // namespace

void extract(const ExtractOptions& options) {
  constexpr std::size_t kLookahead = 4096;
  Inputs inputs = find_inputs(options.inputs, warn, {".json", ".jsonl", ".ndjson"});
  for (const Input& text : inputs.tables) {
    if (!is_json(text.opening(kLookahead))) {
      throw std::runtime_error(text.open().name() +
                               ": not a capture (pcap or pcapng) or a JSON log in UTF-8");
    }
    if (!inputs.captures.empty()) {
      throw ExitError(kWrongUsage, text.path + " is a JSON log; extract captures and logs apart");
    }
  }
  refuse_overwrite(options.output, {label_file(options.label)}, {&inputs});
  inputs.captures.empty() ? extract_logs(inputs.tables, options)
                          : extract_captures(std::move(inputs.captures), options);
}

}  // namespace flowsieve
