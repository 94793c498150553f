#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "io/system/program.h"

namespace flowsieve {
namespace {

void add_commands(CLI::App& app) {
  app.require_subcommand(0, 1);
  add_classify(app);
  add_extract(app);
  add_train(app);
  add_evaluate(app);
  add_compare(app);
  add_show(app);
  add_ctl_commands(app);
  add_audit(app);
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
