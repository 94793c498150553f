#include "cli/commands/commands.h"
#include "io/capture/overwrite_check.h"
#include "models/chain/model_file.h"
#include "models/evaluation/description.h"

namespace flowsieve {
namespace {

constexpr const char* kShippedCaveat =
    "This is the shipped model. Its certificate and recall speak of a lab's traffic, and on other "
    "networks its limits can fail by far.";

void show(const std::string& path) {
  refuse_overwrite("", {path});
  const Model model = chosen_model(path);
  const bool shipped = path.empty() || model_id(model) == model_id(shipped_model());
  print_result(describe(model, shipped ? kShippedCaveat : ""));
}

}  // namespace

void add_show(CLI::App& app) {
  const auto [command, path] =
      add_command(app, "show", "Describe a model and its certificate", show);
  command.add_option("MODEL", path, "By default the shipped model");
}

}  // namespace flowsieve
