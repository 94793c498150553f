#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>
#include <thread>

#include "io/system/posix.h"

namespace flowsieve {

// Writes lines on a thread of its own, so that no other waits for a pipe, a socket, a terminal or a
// disk. What does not fit in the backlog, or cannot be written, is lost in whole lines and counted.
// For any thread.
class LineWriter {
 public:
  // Gets the error at the first loss, which is EAGAIN for a full backlog, and 0 once the writer
  // has caught up. It may be called after the writer is gone.
  using Report = std::function<void(int error)>;

  LineWriter(Descriptor file, std::size_t largest_backlog, Report report);
  ~LineWriter() { stop(); }

  // Starts its thread. Lines that are written earlier wait for it.
  void start();

  // Counts what is left as lost. A thread that is stuck in a write is left there.
  void stop();

  void write(std::string_view lines);

  // Lines that are still waiting go there too.
  void replace_file(Descriptor file);

  // Says whether the backlog came down to so many bytes in that time.
  bool await_backlog(std::size_t bytes, std::chrono::milliseconds patience) const;

  std::size_t backlog() const;  // bytes
  bool writes_to_disk() const;
  std::uint64_t lost() const;
  int last_error() const;  // of a write, or 0

 private:
  struct State;

  const std::shared_ptr<State> state_;
  std::thread thread_;
};

}  // namespace flowsieve
