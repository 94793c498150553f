#include "daemon/deployment/loader.h"

#include <csignal>
#include <cstdlib>
#include <mutex>
#include <utility>

#include <boost/asio/post.hpp>
#include <fmt/core.h>

namespace flowsieve {
namespace {

// A load is given up before `ctl` stops waiting for it, and sooner if another change is waiting.
constexpr std::chrono::seconds kLongestLoad{50};
constexpr std::chrono::seconds kLongestLoadWithQueue{5};
constexpr std::size_t kMostWaitingChanges = 128;

std::exception_ptr failure_of(const std::function<void()>& step) {
  try {
    step();
    return nullptr;
  } catch (const std::exception&) {
    return std::current_exception();
  }
}

}  // namespace

struct Loader::Attempt {
  const std::chrono::steady_clock::time_point begun = std::chrono::steady_clock::now();
  std::mutex mutex;
  bool abandoned = false;  // and the loader may be gone
  Apply apply;
  std::exception_ptr failure;
};

// SIGURG interrupts an abandoned load that is blocked on a pipe, so it needs a handler.
Loader::Loader(boost::asio::io_context& io) : io_(io) {
  struct sigaction nothing{};
  nothing.sa_handler = [](int /*signal*/) {};
  sigaction(SIGURG, &nothing, nullptr);
}

Loader::~Loader() {
  stop();
  // A load that is still at work must not see static objects destroyed.
  if (left_threads_) on_exit([](int status, void* /*unused*/) { _exit(status); }, nullptr);
}

void Loader::add(Change change) {
  if (changes_.size() > kMostWaitingChanges) {
    return change.end(std::make_exception_ptr(
        std::runtime_error(fmt::format("{} changes are waiting already", kMostWaitingChanges))));
  }
  changes_.push_back(std::move(change));
  attempt_ ? set_deadline() : begin_next();
}

void Loader::stop() {
  if (attempt_) abandon();
  attempt_.reset();
  changes_.clear();
}

void Loader::begin_next() {
  if (attempt_ || changes_.empty()) return;
  attempt_ = std::make_shared<Attempt>();
  const std::exception_ptr failure = failure_of([&] {
    thread_ = std::thread([this, attempt = attempt_, load = changes_.front().begin()] {
      pthread_setname_np(pthread_self(), "loader");
      attempt->failure = failure_of([&] { attempt->apply = load(); });
      const std::scoped_lock lock(attempt->mutex);
      if (attempt->abandoned) return;
      boost::asio::post(io_, [this, attempt] {
        if (attempt != attempt_) return;
        thread_.join();
        end(attempt->failure ? attempt->failure : failure_of(attempt->apply));
      });
    });
  });
  failure ? end(failure) : set_deadline();
}

void Loader::set_deadline() {
  const std::chrono::seconds limit = changes_.size() > 1 ? kLongestLoadWithQueue : kLongestLoad;
  deadline_.expires_at(attempt_->begun + limit);
  deadline_.async_wait([this, limit, attempt = std::weak_ptr(attempt_)](auto error) {
    if (error || !attempt_ || attempt.lock() != attempt_) return;
    abandon();
    end(std::make_exception_ptr(std::runtime_error(fmt::format(
        "gave up after {} s of loading{}; is the model or the configuration on a pipe, or on a "
        "disk that hangs?",
        limit.count(), changes_.size() > 1 ? ", since another change is waiting" : ""))));
  });
}

void Loader::abandon() {
  const std::scoped_lock lock(attempt_->mutex);
  attempt_->abandoned = true;
  pthread_kill(thread_.native_handle(), SIGURG);
  thread_.detach();
  left_threads_ = true;
}

void Loader::end(const std::exception_ptr& failure) {
  const Change change = std::move(changes_.front());
  changes_.pop_front();
  attempt_.reset();
  change.end(failure);
  begin_next();
}

}  // namespace flowsieve
