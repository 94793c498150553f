#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>

#include "core/policy/policy.h"

namespace flowsieve {

// The mode, from the configuration and from `ctl mode`. When the operator chooses bypass, or
// observe over a configuration that enforces, that choice is held: only another `set` ends it, and
// it is kept in a file. For any thread.
class ModeSetting {
 public:
  // A file that cannot be understood counts as a bypass.
  ModeSetting(std::string file, Mode configured);

  // `bypass` overrides the workers' plan. It must not wait.
  void connect(std::function<void(bool)> bypass);

  Mode get() const;

  // What is held, and how to end it.
  std::optional<std::string> warning() const;

  // The operator's choice. A bypass takes effect at once, and any other mode with the next plan.
  void set(Mode mode);

  // The configuration's mode, at each reload.
  void configure(Mode mode);

  // Every worker has a plan with this mode.
  void confirm(Mode installed);

  // For one thread, which waits for the disk. Returns a warning if it fails.
  std::optional<std::string> save() const;

  const std::string& file() const { return file_; }

 private:
  Mode in_force() const;

  const std::string file_;
  mutable std::mutex mutex_;
  std::function<void(bool)> bypass_;
  Mode configured_;
  Mode latest_;  // of the configuration's changes and the choices that are not held
  std::optional<Mode> held_;
};

}  // namespace flowsieve
