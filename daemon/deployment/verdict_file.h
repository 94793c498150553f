// Carries the memory of verdicts from one run of the daemon to the next.
//
// The file has a header, the memory's entries as they are held, and a JSON legend that says what
// their class and model numbers mean. Numbers are in the machine's byte order.
#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "core/flow/verdict_memory.h"
#include "daemon/deployment/deployment.h"
#include "io/system/posix.h"

namespace flowsieve {

class VerdictFile {
 public:
  // These give this run's numbers to the classes and models of the last.
  struct Numbering {
    std::function<std::optional<ClassId>(const std::string&)> of_class;
    std::function<ModelId(const ModelRecord&)> of_model;
  };

  // Loads what the file has. One that is damaged costs a warning. An empty path keeps nothing.
  VerdictFile(std::string path, std::uint32_t capacity, const Numbering& numbering);

  const std::shared_ptr<VerdictMemory>& memory() const { return memory_; }

  // Both lists are indexed by number. Must be called before a worker uses a new number.
  void set_legend(const std::vector<std::string>& classes, const std::vector<ModelRecord>& models);

  // Saves the changes of each second, on a thread of its own, and the last ones at its end.
  void start();
  void finish() { thread_ = {}; }

 private:
  void load(std::uint32_t capacity, const Numbering& numbering);
  void run(const std::stop_token& stop);
  void save();
  void write_changes(bool fresh);

  const std::string path_;
  std::shared_ptr<VerdictMemory> memory_;
  std::mutex mutex_;
  std::shared_ptr<const std::string> legend_;  // under the mutex
  std::shared_ptr<const std::string> saved_legend_;
  Descriptor file_;
  Instant header_saved_;
  std::jthread thread_;
};

}  // namespace flowsieve
