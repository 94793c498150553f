#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "daemon/dataplane/worker.h"
#include "io/capture/replay.h"

namespace flowsieve {

// Stands in for a port: a thread that hands the frames of captures to the workers that own their
// flows. It waits for full rings, and loses nothing.
class Feeder {
 public:
  Feeder(const DataplaneOptions& options, const Workers& workers);
  ~Feeder() { stop(); }

  // `on_end` is called by the feeder's thread.
  void start(std::function<void()> on_end);
  void stop();

  // After `stop`.
  void throw_failures() const;

 private:
  void feed(const std::stop_token& stop);
  rte_mbuf* copy(const Frame& frame);
  void hand_over();

  const Workers& workers_;
  Replay replay_;
  BufferPool small_;
  BufferPool large_;
  Steering steering_;
  std::vector<Batch> batches_;  // by worker
  std::atomic<bool> ended_ = false;
  bool interrupted_ = false;
  std::jthread thread_;
};

}  // namespace flowsieve
