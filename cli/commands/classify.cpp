#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "cli/reports/progress.h"
#include "cli/reports/verdicts.h"
#include "io/capture/overwrite_check.h"
#include "io/system/errors.h"

namespace flowsieve {
namespace {

struct ClassifyArguments {
  std::vector<std::string> inputs;
  std::string model;   // empty for the shipped one
  std::string format;  // empty to go by the output's name
  std::string output;
};

RowFormat format_of(const ClassifyArguments& arguments) {
  if (const auto named = find_named(kRowFormats, arguments.format)) return *named;
  const auto extension = std::filesystem::path(arguments.output).extension();
  if (extension == ".csv") return RowFormat::kCsv;
  return extension == ".json" || extension == ".jsonl" ? RowFormat::kJson : RowFormat::kTable;
}

void classify(const ClassifyArguments& arguments) {
  const Model model = chosen_model(arguments.model);
  Inputs inputs = find_inputs(arguments.inputs, warn);
  if (!inputs.captures.empty() && !inputs.tables.empty()) {
    throw ExitError(kWrongUsage,
                    fmt::format("{} is a capture and {} is not; classify captures and tables apart",
                                inputs.captures.front().path, inputs.tables.front().path));
  }
  if (!inputs.captures.empty()) require_flow_model(model, arguments.model);
  refuse_overwrite(arguments.output, {arguments.model}, {&inputs});
  OutputFile out(arguments.output);
  if (inputs.captures.empty()) {
    classify_tables(inputs.tables, model, format_of(arguments), out);
  } else {
    classify_captures(std::move(inputs.captures), model, format_of(arguments), out);
  }
}

}  // namespace

void add_classify(CLI::App& app) {
  const auto [command, arguments] =
      add_command(app, "classify", "Name the flows of captures, or a table's rows", classify);
  command.add_option("INPUT", arguments.inputs, "Captures, folders of them, - or tables")
      ->required();
  command.add_option("--model", arguments.model, "Instead of the shipped model")->type_name("FILE");
  command
      .add_option("--format", arguments.format,
                  "By default table, or as the name after -o suggests")
      ->check(CLI::IsMember({"table", "json", "csv"}));
  command.add_option("-o,--output", arguments.output, "Instead of standard output")
      ->type_name("FILE");
}

}  // namespace flowsieve
