#include "daemon/telemetry/event_log.h"

#include <algorithm>
#include <utility>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include "daemon/telemetry/journal.h"

namespace flowsieve {
namespace {

constexpr int kPatienceInMilliseconds = 1000;

bool same_file(const Descriptor& a, const Descriptor& b) {
  struct stat first{};
  struct stat second{};
  return fstat(a.get(), &first) == 0 && fstat(b.get(), &second) == 0 &&
         first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

}  // namespace

EventLog::EventLog(std::string path, bool patient)
    : path_(std::move(path)), patient_(patient), file_(open_file()) {}

Descriptor EventLog::open_file() const {
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | (patient_ ? 0 : O_NONBLOCK);
  return Descriptor(checked(path_ == "-" ? dup(STDOUT_FILENO) : open(path_.c_str(), flags, 0640),
                            path_ + ": cannot open the event log"));
}

void EventLog::reopen() {
  Descriptor file = open_file();
  const std::scoped_lock lock(mutex_);
  reopened_ = std::move(file);
}

void EventLog::take_up_reopened() {
  const std::scoped_lock lock(mutex_);
  if (!reopened_) return;
  if (!same_file(*reopened_, file_)) torn_line_.clear();
  file_ = *std::exchange(reopened_, std::nullopt);
}

std::uint64_t EventLog::write(std::string_view lines) {
  take_up_reopened();
  torn_line_.erase(0, write_some(torn_line_));
  const std::size_t written = torn_line_.empty() ? write_some(lines) : 0;
  std::string_view rest = lines.substr(written);
  if (rest.empty() && std::exchange(failing_, false))
    log_notice(path_ + ": events are written again");
  if (written > 0 && lines[written - 1] != '\n') {
    torn_line_ = rest.substr(0, rest.find('\n') + 1);
    rest.remove_prefix(torn_line_.size());
  }
  return std::ranges::count(rest, '\n');
}

std::size_t EventLog::write_some(std::string_view text) {
  std::size_t done = 0;
  while (done < text.size()) {
    const ssize_t count = ::write(file_.get(), &text[done], text.size() - done);
    const int error = errno;
    if (count >= 0) {
      done += count;
    } else if (error != EINTR && (error != EAGAIN || !await_room())) {
      last_failure_ = path_ + ": cannot write events: " +
                      (error == EAGAIN ? "its reader is stuck" : error_text(error));
      if (!std::exchange(failing_, true) && !patient_) log_warning(last_failure_);
      break;
    }
  }
  return done;
}

// A reader that was stuck the last time is not waited for again.
bool EventLog::await_room() const {
  if (failing_ && !patient_) return false;
  pollfd file{.fd = file_.get(), .events = POLLOUT};
  return poll(&file, 1, patient_ ? -1 : kPatienceInMilliseconds) != 0;
}

}  // namespace flowsieve
