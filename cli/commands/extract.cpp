#include "cli/commands/commands.h"
#include "cli/labels/labelled_flows.h"
#include "cli/logs/json_log.h"
#include "cli/logs/log_table.h"
#include "cli/reports/progress.h"
#include "io/capture/overwrite_check.h"
#include "io/system/errors.h"

namespace flowsieve {
namespace {

struct ExtractArguments {
  std::vector<std::string> inputs;
  std::string label;  // `dpi`, `folder`, a file, or empty
  std::string output;
  std::string time;  // these two are for JSON logs
  std::vector<std::size_t> lags;
};

void extract_logs(const std::vector<Input>& logs, const ExtractArguments& arguments) {
  if (label_file(arguments.label) != arguments.label) {
    throw ExitError(kWrongUsage,
                    "for JSON logs, --label takes a CSV file with the columns time and label");
  }
  OutputFile out(arguments.output);
  extract_log_table(
      logs, {arguments.label, arguments.time, arguments.lags},
      [&](std::string_view row) { out.write_row(row); }, warn);
  out.commit();
}

void extract_captures(std::vector<Input> captures, const ExtractArguments& arguments) {
  if (!arguments.time.empty() || !arguments.lags.empty()) {
    throw ExitError(kWrongUsage, "--time and --lag are for JSON logs, not for captures");
  }
  Replay replay(std::move(captures), warn);
  const auto labeller = make_labeller(arguments.label);
  OutputFile out(arguments.output);
  out.write_row(flow_table_header());
  std::uint64_t flows = 0;
  std::uint64_t unlabelled = 0;
  std::string row;
  label_flows(replay, labeller.get(), replay_progress("Extracting", out.is_terminal()),
              [&](FlowSlot /*slot*/, const LabelledFlow& flow) {
                ++flows;
                unlabelled += flow.label.empty();
                row.clear();
                append_flow_table_row(row, flow);
                out.write_row(row);
              });
  if (flows == 0) replay.throw_failures();  // nothing to replace a file with
  out.commit();
  if (const std::string losses = labeller ? labeller->losses().describe() : ""; !losses.empty()) {
    warn(losses);
  } else if (labeller && unlabelled > 0) {
    warn(fmt::format("{} has no label for {} of {} flows", arguments.label, unlabelled, flows));
  }
  replay.throw_failures();
}

void extract(const ExtractArguments& arguments) {
  constexpr std::size_t kLookahead = 4096;
  Inputs inputs = find_inputs(arguments.inputs, warn, {".json", ".jsonl", ".ndjson"});
  for (const Input& text : inputs.tables) {
    if (!is_json(text.first_bytes(kLookahead))) {
      throw std::runtime_error(text.open().name() +
                               ": not a capture (pcap or pcapng) or a JSON log in UTF-8");
    }
    if (!inputs.captures.empty()) {
      throw ExitError(kWrongUsage, text.path + " is a JSON log; extract captures and logs apart");
    }
  }
  refuse_overwrite(arguments.output, {label_file(arguments.label)}, {&inputs});
  inputs.captures.empty() ? extract_logs(inputs.tables, arguments)
                          : extract_captures(std::move(inputs.captures), arguments);
}

}  // namespace

void add_extract(CLI::App& app) {
  const auto [command, arguments] =
      add_command(app, "extract", "Turn captures or JSON logs into a table to train on", extract);
  command.add_option("INPUT", arguments.inputs, "Captures, JSON logs, folders of them, or -")
      ->required();
  command
      .add_option("--label", arguments.label,
                  "Label by libndpi, by each capture's folder, or by a CSV file with the columns "
                  "community_id (for logs, time) and label")
      ->type_name("dpi|folder|FILE");
  command.add_option("--lag", arguments.lags, "For logs: add each value's change over N records")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::Range(1, 1'000'000))
      ->type_name("N,...");
  command.add_option("--time", arguments.time, "For logs: the path of a record's time, as in a/b")
      ->type_name("PATH");
  command.add_option("-o,--output", arguments.output, "Instead of standard output")
      ->type_name("FILE");
}

}  // namespace flowsieve
