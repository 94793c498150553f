#pragma once

#include <atomic>
#include <chrono>
#include <vector>

#include <poll.h>
#include <sys/eventfd.h>

#include "io/system/posix.h"

namespace flowsieve {

// Lets one thread sleep until others have work for it. Ringing for a thread that is awake makes no
// system call.
//
// The sleeper calls `arm`, looks for work once more, and then calls `sleep` or `disarm`. Whatever
// was published before a `ring` is either seen by that last look or ends the sleep.
class Doorbell {
 public:
  Doorbell() { watch(event_.get()); }

  // Sleep also ends when this can be read.
  void watch(int descriptor) { watched_.push_back({.fd = descriptor, .events = POLLIN}); }
  void unwatch_all() { watched_.resize(1); }

  void arm() { armed_.exchange(true); }
  void disarm() { armed_.store(false, std::memory_order_relaxed); }

  void sleep(std::chrono::nanoseconds longest) {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(longest);
    const timespec timeout{.tv_sec = seconds.count(), .tv_nsec = (longest - seconds).count()};
    ppoll(watched_.data(), watched_.size(), &timeout, nullptr);
    disarm();
    eventfd_t rings = 0;
    if (watched_.front().revents != 0) eventfd_read(event_.get(), &rings);
  }

  void ring() {
    if (armed_.exchange(false)) eventfd_write(event_.get(), 1);
  }

 private:
  Descriptor event_{checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")};
  std::vector<pollfd> watched_;
  alignas(64) std::atomic<bool> armed_ = false;
};

}  // namespace flowsieve
