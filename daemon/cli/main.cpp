#include <cstdio>
#include <exception>

#include <CLI/CLI.hpp>
#include <fmt/core.h>

#include "daemon/cli/errors.h"

namespace {

using flowsieve::ExitStatus;

ExitStatus complain(ExitStatus status, const char* message) {
  std::fprintf(stderr, "flowsieve: %s\n", message);
  return status;
}

ExitStatus run(int argc, char** argv) {
  CLI::App app("Names the application of each flow from the headers of its first packets.",
               "flowsieve");
  app.set_version_flag("--version", "flowsieve " FLOWSIEVE_VERSION);
  app.require_subcommand(0, 1);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return flowsieve::kDone;
  } catch (const CLI::ParseError& error) {
    return complain(flowsieve::kWrongUsage, fmt::format("{} (see --help)", error.what()).c_str());
  }
  if (!app.get_subcommands().empty()) return flowsieve::kDone;
  fmt::print(stderr, "{}", app.help());
  return flowsieve::kWrongUsage;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(argc, argv);
  } catch (const flowsieve::ExitError& error) {
    return complain(error.status(), error.what());
  } catch (const std::exception& error) {
    return complain(flowsieve::kFailed, error.what());
  }
}
