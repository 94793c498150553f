// How both programs turn a command line and a failure into an exit status. For the files with
// `main`.
#pragma once

#include <cstdio>
#include <exception>

#include <CLI/CLI.hpp>

#include "daemon/cli/errors.h"

namespace flowsieve {

// `define` adds the options, and the callbacks that do the work.
template <typename Define>
int run_program(const char* name, const char* purpose, int argc, char** argv, Define define) {
  const auto complain = [&](ExitStatus status, const char* message, const char* advice = "") {
    std::fprintf(stderr, "%s: %s%s\n", name, message, advice);
    return status;
  };
  try {
    CLI::App app(purpose, name);
    app.set_version_flag("--version", std::string(name) + " " FLOWSIEVE_VERSION);
    define(app);
    try {
      app.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app.exit(request);
    }
    return kDone;
  } catch (const CLI::ParseError& error) {
    return complain(kWrongUsage, error.what(), " (see --help)");
  } catch (const ExitError& error) {
    return complain(error.status(), error.what());
  } catch (const std::exception& error) {
    return complain(kFailed, error.what());
  }
}

}  // namespace flowsieve
