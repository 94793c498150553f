#include <fmt/core.h>

#include "daemon/journal/journal.h"
#include "daemon/service.h"
#include "io/capture/overwrite_check.h"
#include "io/events/protocol.h"
#include "io/system/printable.h"
#include "io/system/program.h"

namespace flowsieve {
namespace {

void add_daemon_flags(CLI::App& app, Flags& flags) {
  app.add_option("--config", flags.config, "JSON with comments; flags override it")
      ->type_name("FILE");
  CLI::Option* tap =
      app.add_option("--tap", flags.tap, "Listen to a port; may be repeated")->type_name("PORT");
  CLI::Option* bridge = app.add_option("--bridge", flags.bridge, "Forward between two ports")
                            ->type_name("PORT,PORT")
                            ->excludes(tap);
  app.add_option("--read", flags.read, "Send captures through the workers, and exit")
      ->type_name("CAPTURE")
      ->excludes(tap, bridge);
  app.add_option("--model", flags.model, "Instead of the shipped model")->type_name("FILE");
  app.add_option("--workers", flags.workers, "Threads that handle packets; by default 1")
      ->type_name("N");
  app.add_option("--log", flags.log, "Append JSON events here; - is standard output")
      ->type_name("FILE");
  app.add_option("--socket", flags.socket, fmt::format("By default {}; or off", kDefaultSocket))
      ->type_name("PATH");
  app.add_option("--metrics", flags.metrics, "By default 127.0.0.1:9477; or off")
      ->type_name("ADDRESS:PORT");
  app.add_option("--ipfix", flags.ipfix, "Send flow records to this collector, over UDP")
      ->type_name("ADDRESS:PORT");
  app.add_option("--probe", flags.probe, "This daemon's name; by default the host's")
      ->type_name("NAME");
  app.footer(
      "A PORT is an interface name, a PCI address or a DPDK virtual device.\n"
      "SIGHUP reloads the configuration and the model, and SIGUSR1 reopens the log.");
}

void check_log_path(const Flags& flags, const Settings& settings) {
  if (settings.service.log.empty()) return;
  std::vector<std::string> files_read = flags.read;
  files_read.insert(files_read.end(), {flags.config, settings.model});
  refuse_overwrite(settings.service.log, std::move(files_read), {}, Writing::kAppend);
}

void run_daemon(const Flags& flags, bool only_check) {
  if (!only_check) detach_standard_error();
  DeploymentManager deployments(flags);
  const Deployment& deployment = deployments.active();
  check_log_path(flags, deployment.settings);
  if (only_check) {
    fmt::print("The configuration is valid: model {} ({}), mode {}.\n", deployment.model_id,
               printable(deployment.model_source()), name_of(deployments.mode()));
  } else if (deployment.settings.dataplane.attachment == Attachment::kNone) {
    throw ExitError(
        kWrongUsage,
        "no traffic to classify: give --tap PORT, --bridge PORT,PORT or --read CAPTURE, "
        "or set \"tap\" or \"bridge\" in the configuration (see --help)");
  } else {
    run_service(deployments);
  }
}

}  // namespace
}  // namespace flowsieve

int main(int argc, char** argv) {
  flowsieve::Flags flags;
  bool only_check = false;
  return flowsieve::run_program(
      "flowsieved", "Names the application of each flow on a link, and acts on it.", argc, argv,
      [&](CLI::App& app) {
        flowsieve::add_daemon_flags(app, flags);
        app.add_flag("--check", only_check, "Check the configuration and the model, and exit");
        app.callback([&] { flowsieve::run_daemon(flags, only_check); });
      });
}
