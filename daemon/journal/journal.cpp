#include "daemon/journal/journal.h"

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>

#include <fmt/core.h>
#include <poll.h>

#include "daemon/journal/line_writer.h"

namespace flowsieve {
namespace {

class StandardError {
 public:
  // Never destroyed, since messages come until the process ends.
  static StandardError& instance() {
    static auto* const only = new StandardError;
    return *only;
  }

  void start() {
    writer_.start();
    started_ = true;
    std::atexit([] { instance().writer_.await_backlog(0, kPatienceAtExit); });
  }

  // A line may come in parts.
  void print(std::string_view text) {
    const std::scoped_lock lock(mutex_);
    unfinished_ += text;
    if (!unfinished_.ends_with('\n')) return;
    const std::string lines = std::exchange(unfinished_, {});
    const bool caught_up = writer_.await_backlog(0, {});
    pollfd writable{.fd = STDERR_FILENO, .events = POLLOUT};
    if (!started_ && caught_up && poll(&writable, 1, kPatience.count()) > 0) {
      std::ignore = write(STDERR_FILENO, lines.data(), lines.size());
      return;
    }
    writer_.write(lines);
    // So that the last message before a crash gets out.
    if (started_ && caught_up) writer_.await_backlog(0, kPatience);
  }

 private:
  static constexpr std::size_t kLargestBacklog = 256 << 10;
  static constexpr std::chrono::milliseconds kPatience{100};
  static constexpr std::chrono::milliseconds kPatienceAtExit{500};

  // For the writer's thread.
  void report_losses() {
    const std::uint64_t lost = writer_.lost();
    writer_.write(fmt::format("flowsieved: warning: standard error lost {} messages\n",
                              lost - std::exchange(reported_, lost)));
  }

  LineWriter writer_{Descriptor(STDERR_FILENO), kLargestBacklog, [this](int error) {
                       if (error == 0) report_losses();
                     }};
  std::atomic<bool> started_ = false;
  std::mutex mutex_;
  std::string unfinished_;
  std::uint64_t reported_ = 0;
};

}  // namespace

void detach_standard_error() {
  const auto print = [](void* /*cookie*/, const char* text, std::size_t size) {
    StandardError::instance().print({text, size});
    return static_cast<ssize_t>(size);
  };
  FILE* stream = fopencookie(nullptr, "w", {.write = print});
  if (stream == nullptr) return;
  std::setvbuf(stream, nullptr, _IONBF, 0);
  stderr = stream;
}

void start_standard_error() { StandardError::instance().start(); }

}  // namespace flowsieve
