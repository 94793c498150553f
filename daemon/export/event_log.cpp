#include "daemon/export/event_log.h"

#include <algorithm>
#include <utility>

#include <fcntl.h>
#include <fmt/core.h>

#include "daemon/journal/journal.h"

namespace flowsieve {
namespace {

constexpr std::size_t kLargestLogBacklog = 16 << 20;

// At a stop, a reader or a disk gets this long to take the next step's bytes, and so long in all.
constexpr std::size_t kStoppingStep = 256 << 10;
constexpr std::chrono::seconds kLongestStop{30};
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

EventLog::EventLog(std::string path, bool lossless)
    : path_(std::move(path)),
      lossless_(lossless),
      writer_(open_log(path_, lossless), kLargestLogBacklog, [path = path_, lossless](int error) {
        if (lossless) return;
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
  if (!lossless_ && !stopping_) return;
  const auto patience = writer_.writes_to_disk() ? kDiskPatience : kReaderPatience;
  std::size_t backlog = writer_.backlog();
  while (backlog > bytes && waited_for_step_ < patience && waited_ < kLongestStop) {
    const auto start = std::chrono::steady_clock::now();
    const std::size_t goal = std::max(backlog, bytes + kStoppingStep) - kStoppingStep;
    const bool reached = writer_.await_backlog(goal, std::chrono::milliseconds{100});
    if (stopping_) {
      const auto waited = std::chrono::steady_clock::now() - start;
      waited_ += waited;
      waited_for_step_ = reached ? decltype(waited_for_step_){} : waited_for_step_ + waited;
    }
    if (reached) backlog = goal;
  }
}

void EventLog::throw_failures() const {
  if (const int error = writer_.last_error()) throw std::runtime_error(write_failure(path_, error));
}

}  // namespace flowsieve
