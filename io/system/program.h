// How both programs turn a command line and a failure into an exit status. For the files with
// `main`.
#pragma once

#include <cstdio>
#include <exception>
#include <new>

#include <CLI/CLI.hpp>

#include "io/system/errors.h"
#include "io/system/printable.h"

namespace flowsieve {

// Says more than "std::bad_alloc", wherever it is caught and reported.
struct OutOfMemory : std::bad_alloc {
  const char* what() const noexcept override {
    return "out of memory; give it a smaller input, or more memory";
  }
};

// `define` adds the options, and the callbacks that do the work.
template <typename Define>
int run_program(const char* name, const char* purpose, int argc, char** argv, Define define) {
  const auto complain = [&](ExitStatus status, const char* message, const char* advice = "") {
    std::fprintf(stderr, "%s: %s%s\n", name, message, advice);
    return status;
  };
  std::set_new_handler([] { throw OutOfMemory(); });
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
    return complain(kWrongUsage, printable(error.what()).c_str(), " (see --help)");
  } catch (const ExitError& error) {
    return complain(error.status(), error.what());
  } catch (const std::bad_alloc&) {  // also from an allocator that never called `new`
    return complain(kFailed, OutOfMemory().what());
  } catch (const std::exception& error) {
    return complain(kFailed, printable(error.what()).c_str());
  }
}

}  // namespace flowsieve
