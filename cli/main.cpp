#include <fmt/core.h>

#include "cli/commands/classify.h"
#include "cli/commands/ctl_commands.h"
#include "cli/commands/extract.h"
#include "cli/commands/model_commands.h"
#include "io/system/program.h"

namespace flowsieve {
namespace {

void add_classify(CLI::App& app) {
  const auto options = std::make_shared<ClassifyOptions>();
  CLI::App& command =
      *app.add_subcommand("classify", "Name the flows of captures, or a table's rows");
  command.add_option("INPUT", options->inputs, "Captures, folders of them, - or tables")
      ->required();
  command.add_option("--model", options->model, "Instead of the shipped model")->type_name("FILE");
  command
      .add_option("--format", options->format, "By default table, or as the name after -o suggests")
      ->check(CLI::IsMember({"table", "json", "csv"}));
  command.add_option("-o,--output", options->output, "Instead of standard output")
      ->type_name("FILE");
  command.callback([options] { classify(*options); });
}

void add_extract(CLI::App& app) {
  const auto options = std::make_shared<ExtractOptions>();
  CLI::App& command =
      *app.add_subcommand("extract", "Turn captures or JSON logs into a table to train on");
  command.add_option("INPUT", options->inputs, "Captures, JSON logs, folders of them, or -")
      ->required();
  command
      .add_option("--label", options->label,
                  "Label by libndpi, by each capture's folder, or by a CSV file with the columns "
                  "community_id (for logs, time) and label")
      ->type_name("dpi|folder|FILE");
  command.add_option("--lag", options->lags, "For logs: add each value's change over N records")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::Range(1, 1'000'000))
      ->type_name("N,...");
  command.add_option("--time", options->time, "For logs: the path of a record's time, as in a/b")
      ->type_name("PATH");
  command.add_option("-o,--output", options->output, "Instead of standard output")
      ->type_name("FILE");
  command.callback([options] { extract(*options); });
}

void add_commands(CLI::App& app) {
  app.require_subcommand(0, 1);
  add_classify(app);
  add_extract(app);
  add_model_commands(app);
  add_ctl_commands(app);
  add_audit_command(app);
  app.callback([&app] {
    if (!app.get_subcommands().empty()) return;
    fmt::print(stderr, "{}", app.help());
    throw ExitError(kWrongUsage, "name one of these commands");
  });
}

}  // namespace
}  // namespace flowsieve

int main(int argc, char** argv) {
  return flowsieve::run_program(
      "flowsieve", "Names the application of each flow from the headers of its first packets.",
      argc, argv, flowsieve::add_commands);
}
