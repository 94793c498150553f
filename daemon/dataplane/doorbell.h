#pragma once

#include <atomic>
#include <chrono>
#include <vector>

#include <poll.h>

#include "io/system/posix.h"

namespace flowsieve {

// Lets one thread sleep until others have work for it. Ringing for a thread that is awake makes no
// system call.
//
// The sleeper calls `arm`, looks for work once more, and then calls `sleep` or `disarm`. Whatever
// was published before a `ring` is either seen by that last look or ends the sleep.
class Doorbell {
 public:
  Doorbell();

  // Sleep also ends when this can be read.
  void watch(int descriptor) { watched_.push_back({.fd = descriptor, .events = POLLIN}); }
  void unwatch_all() { watched_.resize(1); }

  void arm() { armed_.exchange(true); }
  void disarm() { armed_.store(false, std::memory_order_relaxed); }
  void sleep(std::chrono::nanoseconds longest);

  void ring();

 private:
  Descriptor event_;
  std::vector<pollfd> watched_;
  alignas(64) std::atomic<bool> armed_ = false;
};

}  // namespace flowsieve
