#pragma once

#include <atomic>
#include <functional>

#include "daemon/dataplane/doorbell.h"

namespace flowsieve {

// How the control thread reaches what a worker owns: it sends a job, which the worker runs between
// two bursts. An answered job is thus also a quiescent point.
class Mailbox {
 public:
  // Does a bounded step of work, and says whether that was the last. Must not allocate or throw.
  using Job = std::function<bool()>;

  explicit Mailbox(Doorbell& worker) : worker_(worker) {}

  // For the control thread. The job must live until `await` returns.
  void post(const Job& job) {
    job_.store(&job, std::memory_order_release);
    worker_.ring();
  }

  void await() {
    for (answered_.arm(); job_.load(std::memory_order_acquire) != nullptr; answered_.arm()) {
      answered_.sleep(std::chrono::seconds{1});
    }
    answered_.disarm();
  }

  // For the worker. Says whether there was a job.
  bool answer() {
    const Job* job = job_.load(std::memory_order_acquire);
    if (job == nullptr) return false;
    if ((*job)()) {
      job_.store(nullptr, std::memory_order_release);
      answered_.ring();
    }
    return true;
  }

 private:
  Doorbell& worker_;
  std::atomic<const Job*> job_ = nullptr;
  Doorbell answered_;
};

}  // namespace flowsieve
