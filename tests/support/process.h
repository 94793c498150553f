#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <sys/types.h>

#include "tests/support/files.h"

namespace flowsieve::test {

using Command = std::vector<std::string>;

struct Finished {
  int status;  // 128 + the signal, as in a shell, for a process that was killed
  std::string out;
  std::string err;
};

// A child process whose output can be read while it runs. It is killed with this object.
class Process {
 public:
  explicit Process(const Command& command, const std::string& input = "");
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  pid_t pid() const { return pid_; }
  std::string out() const { return read_file(files_.path("out")); }
  std::string err() const { return read_file(files_.path("err")); }

  bool running();
  void signal(int number);
  Finished wait();

 private:
  void reap(int options);

  TempDir files_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

Finished run(const Command& command, const std::string& input = "");

// The path of a program that this build made.
std::string program(const std::string& name);

Finished run_flowsieve(Command arguments, const std::string& input = "");

// Polls until `condition` holds. The limit only keeps a failure from hanging.
bool eventually(const std::function<bool()>& condition,
                std::chrono::seconds limit = std::chrono::seconds{30});

}  // namespace flowsieve::test
