// What a command tells its user on standard error.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "io/capture/replay.h"

namespace flowsieve {

void warn(const std::string& message);

// Silent for work that ends within a moment. On a terminal it is one line that is rewritten and
// finally erased; in a log it is a new line every few seconds. Used by one thread at a time.
class Progress {
 public:
  explicit Progress(std::string activity);
  ~Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Whether `update` would show anything now.
  bool due() const { return std::chrono::steady_clock::now() >= next_; }

  void update(std::optional<double> share_done, std::string_view detail = {});

 private:
  std::string activity_;
  bool on_terminal_;
  std::chrono::steady_clock::time_point next_;
};

// Shows how far a pass has come, until the result is destroyed. Rows that scroll past on a terminal
// are progress enough: pass `silent` then.
ReportProgress replay_progress(const std::string& activity, bool silent = false);

}  // namespace flowsieve
