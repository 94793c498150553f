#include "daemon/telemetry/event_log.h"

#include <utility>

#include <fcntl.h>
#include <fmt/core.h>

#include "daemon/telemetry/journal.h"

namespace flowsieve {
namespace {

constexpr std::size_t kLargestLogBacklog = 16 << 20;

// At a stop, a reader gets this long in all, and a disk this long each time that it pauses.
constexpr std::chrono::seconds kReaderPatience{2};
constexpr std::chrono::seconds kDiskPatience{10};

// Standard output is shared with whoever started the daemon, so its flags are left alone.
Descriptor open_log(const std::string& path, bool await_reader) {
  const std::string failure = path + ": cannot open the event log";
  if (path == "-") return Descriptor(checked(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), failure));
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (await_reader ? 0 : O_NONBLOCK);
  return Descriptor(checked(open(path.c_str(), flags, 0640), failure));
}

std::string write_failure(const std::string& path, int error) {
  return path + ": cannot write events: " +
         (error == EAGAIN ? "its reader is stuck or too slow" : error_text(error));
}

}  // namespace

EventLog::EventLog(std::string path, bool patient)
    : path_(std::move(path)),
      patient_(patient),
      writer_(open_log(path_, patient), kLargestLogBacklog, [path = path_, patient](int error) {
        if (patient) return;
        error == 0 ? log_notice(path + ": events are written again")
                   : log_warning(write_failure(path, error));
      }) {}

void EventLog::reopen() {
  if (path_ != "-") writer_.replace_file(open_log(path_, false));
}

void EventLog::write(std::string_view lines) {
  await_backlog(kLargestLogBacklog / 16);
  writer_.write(lines);
}

void EventLog::finish() {
  await_backlog(0);
  writer_.stop();
  if (lost() > 0) log_warning(fmt::format("{}: {} events were lost", path_, lost()));
}

void EventLog::await_backlog(std::size_t bytes) {
  if (!patient_ && !stopping_) return;
  const bool on_disk = writer_.writes_to_disk();
  for (bool down = false; !down && waited_ < (on_disk ? kDiskPatience : kReaderPatience);) {
    const auto start = std::chrono::steady_clock::now();
    down = writer_.await_backlog(bytes, std::chrono::milliseconds{100});
    if (stopping_) waited_ += std::chrono::steady_clock::now() - start;
    if (down && on_disk) waited_ = {};
  }
}

void EventLog::throw_failures() const {
  if (const int error = writer_.last_error()) throw std::runtime_error(write_failure(path_, error));
}

}  // namespace flowsieve
