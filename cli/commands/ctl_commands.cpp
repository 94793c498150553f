#include "cli/commands/commands.h"
#include "cli/ctl/ctl.h"
#include "core/policy/policy.h"

namespace flowsieve {

void add_ctl_commands(CLI::App& app) {
  const auto options = std::make_shared<CtlOptions>();
  CLI::App& ctl = *app.add_subcommand("ctl", "Ask or tell a running flowsieved");
  ctl.require_subcommand(0, 1)->callback([&ctl] {
    if (ctl.get_subcommands().empty()) throw CLI::RequiredError("A command, such as status,");
  });
  ctl.add_option("--socket", options->socket, "The daemon's control socket")
      ->type_name("PATH")
      ->capture_default_str();
  ctl.add_option("--format", options->format, "By default table on a terminal, and json elsewhere")
      ->check(CLI::IsMember({"table", "json"}));
  const auto add = [&](const char* name, const char* purpose, void (*run)(const CtlOptions&)) {
    return ctl.add_subcommand(name, purpose)->fallthrough()->callback([=] { run(*options); });
  };
  const auto add_count = [&](CLI::App* command, const char* name, const char* purpose) {
    command->add_option(name, options->count, purpose)->check(CLI::PositiveNumber.description(""));
  };

  add("status", "Show the mode, the model and the counters", ctl_status);

  CLI::App* top = add("top", "Show rates by class, live", ctl_top);
  top->add_option("--interval", options->interval, "Seconds between screens")
      ->check(CLI::Range(0.05, 3600.0));
  add_count(top, "--count", "Stop after this many screens");

  CLI::App* flows = add("flows", "List the flows in the table", ctl_flows);
  flows->add_option("--class", options->class_name, "Of this class only");
  flows->add_option("--proto", options->protocol, "tcp or udp");
  flows->add_option("--address", options->address, "With this address or prefix at either end");
  flows->add_option("--port", options->port, "With this port at either end");
  add_count(flows, "--limit", "Stop after this many flows");

  CLI::App* watch = add("watch", "Print events as they happen", ctl_watch);
  watch->add_option("--class", options->class_name, "Of this class only");
  watch->add_option("--type", options->event_type, "Of this type only")
      ->check(CLI::IsMember({"verdict", "flow", "suspension", "restoration"}));
  add_count(watch, "--count", "Stop after this many events");

  add("reload", "Load a model or, without one, read the configuration again", ctl_reload)
      ->add_option("MODEL", options->argument, "A model file that the daemon can read");
  add("rollback", "Go back to the model and policy before the last reload", ctl_rollback);

  CLI::App* shadow = add("shadow", "Try a model on the same flows, without acting", ctl_shadow);
  shadow->require_option(1)->add_option("MODEL", options->argument, "A model file");
  shadow->add_flag("--off")->description("Stop the trial");
  add("promote", "Make the shadow model the active one", ctl_promote);
  add("restore", "Act on a suspended class again, and audit it afresh", ctl_restore)
      ->add_option("CLASS", options->argument)
      ->required();

  std::vector<std::string> modes;
  modes.reserve(kModes.size());
  for (const auto& mode : kModes) modes.emplace_back(mode.name);
  add("mode", "Observe, enforce, or only forward", ctl_mode)
      ->add_option("MODE", options->argument)
      ->required()
      ->check(CLI::IsMember(modes));
}

}  // namespace flowsieve
