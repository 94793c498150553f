#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "daemon/journal/line_writer.h"

namespace flowsieve {

// Appends lines to a file, or to standard output for `-`. What a full disk or a slow reader will
// not take is lost a whole line at a time, and the log goes on when it can.
class EventLog {
 public:
  // A lossless log waits for a slow reader however long that takes.
  EventLog(std::string path, bool lossless);

  // Starts its thread.
  void start() { writer_.start(); }

  // For one thread at a time.
  void write(std::string_view lines);
  void finish();

  // The rest is for any thread.

  // Opens the path again, for log rotation.
  void reopen();

  // From now on every log waits for its reader, since the last events come all at once, but only
  // for a bounded time.
  void prepare_to_stop() { stopping_ = true; }

  std::uint64_t lost() const { return writer_.lost(); }

  // Throws if a write has ever failed.
  void throw_failures() const;

 private:
  void await_backlog(std::size_t bytes);

  const std::string path_;
  const bool lossless_;
  LineWriter writer_;
  std::atomic<bool> stopping_ = false;
  std::chrono::steady_clock::duration waited_{};  // while stopping
  std::chrono::steady_clock::duration waited_for_step_{};
};

}  // namespace flowsieve
