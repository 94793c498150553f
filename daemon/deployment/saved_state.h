// The choices that outlast a restart, each in a small JSON file. An empty path keeps nothing.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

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

  // Says which mode is held, if any, and how to end that.
  std::optional<std::string> warning() const;

  // The operator's choice. A bypass takes effect at once, and any other mode with the next plan.
  void set(Mode mode);

  // Takes the configuration's mode, at each reload.
  void configure(Mode mode);

  // To be called once every worker has a plan with this mode.
  void confirm(Mode installed);

  // For one thread, which waits for the disk. Returns a warning if it fails.
  std::optional<std::string> save() const;

  // Waits until the last save would survive a power cut too.
  void sync() const;

 private:
  Mode in_force() const;

  const std::string file_;
  mutable std::mutex mutex_;
  std::function<void(bool)> bypass_;
  Mode configured_;
  Mode latest_;  // of the configuration's changes and the choices that are not held
  std::optional<Mode> held_;
};

// The classes whose limits were found broken. Each belongs to a model, by its id: it holds whenever
// that model is in force, by whatever way it came back, and for no other.
class Suspensions {
 public:
  explicit Suspensions(std::string file);

  // These say whether that changed anything. A file that cannot be written costs a warning.
  bool add(const std::string& model, const std::string& name);
  bool remove(const std::string& model, const std::string& name);

  std::vector<std::string> of(const std::string& model) const;

 private:
  void save() const;

  std::string file_;
  std::map<std::string, std::set<std::string>> by_model_;
};

}  // namespace flowsieve
