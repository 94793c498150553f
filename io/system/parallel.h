#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <future>
#include <thread>
#include <vector>

namespace flowsieve {

// Calls `job(0)` to `job(count - 1)` on all cores, and passes on what one of them throws.
inline void parallel_for(std::size_t count, const std::function<void(std::size_t)>& job) {
  constexpr std::size_t kMostThreads = 16;  // a job may hold much memory, such as an SVM's cache
  const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  std::atomic<std::size_t> next = 0;
  std::vector<std::future<void>> workers;
  while (workers.size() < std::min({count, cores, kMostThreads})) {
    workers.push_back(std::async(std::launch::async, [&] {
      for (std::size_t index = next++; index < count; index = next++) job(index);
    }));
  }
  for (auto& worker : workers) worker.get();
}

}  // namespace flowsieve
