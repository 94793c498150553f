#include "daemon/journal/line_writer.h"

#include <algorithm>
#include <climits>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include <poll.h>
#include <sys/stat.h>

namespace flowsieve {
namespace {

struct stat status_of(const Descriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status;
}

// A pipe or a local socket takes this much whole or not at all. So a reader that stops is left with
// no half line, and another writer's lines never land inside ours.
std::string_view first_piece(std::string_view lines) {
  const std::size_t end = lines.rfind('\n', PIPE_BUF - 1);
  return lines.substr(0, end == std::string_view::npos ? PIPE_BUF : end + 1);
}

}  // namespace

struct LineWriter::State {
  using Lock = std::unique_lock<std::mutex>;

  void run();
  void take_up_next_file();
  void write_piece(Lock& lock);
  void lose_first(int error, Lock& lock);
  void advance(std::size_t bytes);
  void note(int error, Lock& lock);

  Descriptor file;
  const std::size_t largest_backlog;
  const Report report;
  bool on_disk = S_ISREG(status_of(file).st_mode);

  std::mutex mutex;
  std::condition_variable changed;
  std::optional<Descriptor> next_file;
  std::deque<std::string> batches;
  std::size_t done = 0;     // of the first batch
  std::size_t backlog = 0;  // bytes
  bool mid_line = false;    // the file ends in a part of a line
  std::string torn_line;    // the rest of that, after a failure
  std::uint64_t lost = 0;
  int last_error = 0;
  bool failing = false;
  bool stopped = false;
};

void LineWriter::State::run() {
  pthread_setname_np(pthread_self(), "lines");
  for (Lock lock(mutex);;) {
    changed.wait(lock, [&] { return stopped || next_file || !batches.empty(); });
    if (stopped) return;
    next_file ? take_up_next_file() : write_piece(lock);
    changed.notify_all();
  }
}

void LineWriter::State::take_up_next_file() {
  const struct stat before = status_of(file);
  file = *std::exchange(next_file, std::nullopt);
  const struct stat now = status_of(file);
  on_disk = S_ISREG(now.st_mode);
  if (now.st_dev == before.st_dev && now.st_ino == before.st_ino) return;
  if (mid_line) ++lost;
  if (mid_line && torn_line.empty()) advance(batches.front().find('\n', done) + 1 - done);
  mid_line = false;
  torn_line.clear();
}

void LineWriter::State::write_piece(Lock& lock) {
  std::string_view text = torn_line;
  if (text.empty()) text = std::string_view(batches.front()).substr(done);
  if (!on_disk) text = first_piece(text);

  lock.unlock();
  const ssize_t count = ::write(file.get(), text.data(), text.size());
  const int error = count < 0 ? errno : 0;
  pollfd writable{.fd = file.get(), .events = POLLOUT};
  if (error == EAGAIN) poll(&writable, 1, 100);  // and then looks for another file
  lock.lock();

  if (stopped || error == EAGAIN || error == EINTR) return;
  if (count <= 0) return lose_first(error == 0 ? EIO : error, lock);
  mid_line = text[count - 1] != '\n';
  if (!torn_line.empty()) {
    torn_line.erase(0, count);
    return;
  }
  advance(count);
  if (batches.empty()) note(0, lock);
}

void LineWriter::State::lose_first(int error, Lock& lock) {
  const std::string_view rest = std::string_view(batches.front()).substr(done);
  lost += std::ranges::count(rest, '\n');
  if (mid_line && torn_line.empty()) {
    torn_line = rest.substr(0, rest.find('\n') + 1);
    --lost;
  }
  advance(rest.size());
  last_error = error;
  note(error, lock);
}

void LineWriter::State::advance(std::size_t bytes) {
  backlog -= bytes;
  done += bytes;
  if (done < batches.front().size()) return;
  batches.pop_front();
  done = 0;
}

void LineWriter::State::note(int error, Lock& lock) {
  if (std::exchange(failing, error != 0) == (error != 0)) return;
  lock.unlock();
  report(error);
  lock.lock();
}

LineWriter::LineWriter(Descriptor file, std::size_t largest_backlog, Report report)
    : state_(new State{std::move(file), largest_backlog, std::move(report)}) {}

void LineWriter::start() {
  thread_ = std::thread([state = state_] { state->run(); });
}

void LineWriter::stop() {
  State::Lock lock(state_->mutex);
  if (std::exchange(state_->stopped, true)) return;
  std::size_t skipped = state_->done;
  for (const std::string_view batch : state_->batches)
    state_->lost += std::ranges::count(batch.substr(std::exchange(skipped, 0)), '\n');
  if (!state_->torn_line.empty()) ++state_->lost;
  const bool idle = state_->batches.empty();
  lock.unlock();
  state_->changed.notify_all();
  if (thread_.joinable()) idle ? thread_.join() : thread_.detach();
}

void LineWriter::write(std::string_view lines) {
  if (lines.empty()) return;
  State::Lock lock(state_->mutex);
  if (state_->backlog > state_->largest_backlog) {
    state_->lost += std::ranges::count(lines, '\n');
    return state_->note(EAGAIN, lock);
  }
  state_->batches.emplace_back(lines);
  state_->backlog += lines.size();
  state_->changed.notify_all();
}

void LineWriter::replace_file(Descriptor file) {
  const std::scoped_lock lock(state_->mutex);
  state_->next_file = std::move(file);
  state_->changed.notify_all();
}

bool LineWriter::await_backlog(std::size_t bytes, std::chrono::milliseconds patience) const {
  State::Lock lock(state_->mutex);
  const auto is_down = [&] { return state_->backlog <= bytes; };
  return is_down() || (patience.count() > 0 && state_->changed.wait_for(lock, patience, is_down));
}

std::size_t LineWriter::backlog() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->backlog;
}

bool LineWriter::writes_to_disk() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->on_disk;
}

std::uint64_t LineWriter::lost() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->lost;
}

int LineWriter::last_error() const {
  const std::scoped_lock lock(state_->mutex);
  return state_->last_error;
}

}  // namespace flowsieve
