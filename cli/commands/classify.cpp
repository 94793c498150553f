#include "cli/commands/classify.h"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/commands/classify_tables.h"
#include "cli/commands/show.h"
#include "cli/reports/flow_rows.h"
#include "cli/reports/progress.h"
#include "cli/reports/replay_progress.h"
#include "cli/reports/summary.h"
#include "io/capture/overwrite_check.h"
#include "io/system/errors.h"
#include "io/system/output_file.h"
#include "models/chain/chain.h"
#include "models/chain/model_file.h"

namespace flowsieve {
namespace {

RowFormat format_of(const ClassifyOptions& options) {
  if (const auto named = find_named(kRowFormats, options.format)) return *named;
  const auto extension = std::filesystem::path(options.output).extension();
  if (extension == ".csv") return RowFormat::kCsv;
  return extension == ".json" || extension == ".jsonl" ? RowFormat::kJson : RowFormat::kTable;
}

class RowWriter final : public FlowSink {
 public:
  RowWriter(FlowRows& rows, Summary& summary, OutputFile& out)
      : rows_(rows), summary_(summary), out_(out) {}

  void on_verdict(FlowSlot /*slot*/, const Flow& /*flow*/, const Opening* /*opening*/) override {}

  void on_end(FlowSlot /*slot*/, const Flow& flow, EndReason reason) override {
    out_.write_row(rows_.row(flow, reason));
    summary_.add(flow);
  }

 private:
  FlowRows& rows_;
  Summary& summary_;
  OutputFile& out_;
};

void classify_captures(std::vector<Input> captures, const Model& model, RowFormat format,
                       OutputFile& out) {
  ClassNames names;
  const Chain chain(model, names);
  FlowRows rows(format, names, format == RowFormat::kJson ? model_id(model) : "");
  Summary summary(names);
  RowWriter writer(rows, summary, out);
  Pipeline pipeline(replay_options(), writer);
  pipeline.use(&chain);
  pipeline.use(replay_memory());

  Replay replay(std::move(captures), warn);
  out.write(rows.header());
  run_pass(replay, pipeline, kMaxBurst, replay_progress("Classifying", out.is_terminal()),
           [](auto&&...) {});
  if (pipeline.counters().packets == 0) replay.throw_failures();  // nothing to replace a file with
  out.commit();
  if (isatty(STDERR_FILENO)) fmt::print(stderr, "\n{}", summary.text(pipeline.counters()));
  replay.throw_failures();
}

}  // namespace

void classify(const ClassifyOptions& options) {
  const Model model = chosen_model(options.model);
  Inputs inputs = find_inputs(options.inputs, warn);
  if (!inputs.captures.empty() && !inputs.tables.empty()) {
    throw ExitError(kWrongUsage,
                    fmt::format("{} is a capture and {} is not; classify captures and tables apart",
                                inputs.captures.front().path, inputs.tables.front().path));
  }
  if (!inputs.captures.empty()) require_flow_model(model, options.model);
  refuse_overwrite(options.output, {options.model}, {&inputs});
  OutputFile out(options.output);
  if (inputs.captures.empty()) {
    classify_tables(inputs.tables, model, format_of(options), out);
  } else {
    classify_captures(std::move(inputs.captures), model, format_of(options), out);
  }
}

}  // namespace flowsieve
