#include "models/training/parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace flowsieve {

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& job) {
  constexpr std::size_t kMostThreads = 16;  // each may hold a kernel cache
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
