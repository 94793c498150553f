#pragma once

#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "daemon/posix.h"

namespace flowsieve {

// Appends lines to a file, or to standard output for `-`. What a full disk or a stuck reader will
// not take is lost a whole line at a time, and the log goes on when it can.
class EventLog {
 public:
  // A patient log waits for a slow reader however long that takes.
  EventLog(std::string path, bool patient);

  // For one thread. Returns the number of lines lost.
  std::uint64_t write(std::string_view lines);

  // For any thread. After the file was renamed, goes on under its old name. It never waits for a
  // write, which may be stuck.
  void reopen();

  // Why lines were last lost; empty if none were. For when the writing is over.
  const std::string& last_failure() const { return last_failure_; }

 private:
  Descriptor open_file() const;
  void take_up_reopened();
  std::size_t write_some(std::string_view text);
  bool await_room() const;

  const std::string path_;
  const bool patient_;
  std::mutex mutex_;
  std::optional<Descriptor> reopened_;  // under the mutex
  Descriptor file_;
  std::string torn_line_;  // the rest of a line whose start was written
  bool failing_ = false;
  std::string last_failure_;
};

}  // namespace flowsieve
