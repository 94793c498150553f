#include "cli/reports/progress.h"

#include <cstdio>
#include <memory>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>

#include "io/system/printable.h"

namespace flowsieve {
namespace {

using namespace std::chrono_literals;

bool line_in_use = false;

void erase_line() {
  if (std::exchange(line_in_use, false)) fmt::print(stderr, "\r\033[K");
}

}  // namespace

void warn(const std::string& message) {
  erase_line();
  fmt::print(stderr, "flowsieve: warning: {}\n", printable(message));
}

Progress::Progress(std::string activity)
    : activity_(std::move(activity)),
      on_terminal_(isatty(STDERR_FILENO)),
      next_(std::chrono::steady_clock::now() + (on_terminal_ ? 300ms : 2s)) {}

Progress::~Progress() { erase_line(); }

void Progress::update(std::optional<double> share_done, std::string_view detail) {
  if (!due()) return;
  next_ = std::chrono::steady_clock::now() + (on_terminal_ ? 100ms : 5s);
  std::string line = activity_;
  if (share_done) line += fmt::format(" {:3.0f}%", 100 * *share_done);
  if (!detail.empty()) line += fmt::format("  {}", printable(detail));
  if (on_terminal_) {
    // With wrapping off, a long line cannot leave its first row behind.
    fmt::print(stderr, "\r\033[K\033[?7l{}\033[?7h", line);
    line_in_use = true;
  } else {
    fmt::print(stderr, "{}\n", line);
  }
}

ReportProgress replay_progress(const std::string& activity, bool silent) {
  return [silent, progress = std::make_shared<Progress>(activity)](
             std::optional<double> share, const PipelineCounters& counters) {
    if (silent || !progress->due()) return;
    progress->update(share,
                     fmt::format("{} packets, {} flows", counters.packets, counters.flows_begun));
  };
}

}  // namespace flowsieve
