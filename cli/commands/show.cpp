#include "cli/commands/commands.h"
#include "io/capture/overwrite_check.h"
#include "models/evaluation/description.h"

namespace flowsieve {
namespace {

void show(const std::string& path) {
  refuse_overwrite("", {path});
  print_result(describe(chosen_model(path)));
}

}  // namespace

void add_show(CLI::App& app) {
  const auto [command, path] =
      add_command(app, "show", "Describe a model and its certificate", show);
  command.add_option("MODEL", path, "By default the shipped model");
}

}  // namespace flowsieve
