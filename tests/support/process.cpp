#include "tests/support/process.h"

#include <csignal>
#include <system_error>
#include <thread>

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace flowsieve::test {

Process::Process(const Command& command, const std::string& input) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  const auto redirect = [&](int descriptor, const std::string& path, int flags) {
    posix_spawn_file_actions_addopen(&actions, descriptor, path.c_str(), flags, 0);
  };
  redirect(STDIN_FILENO, files_.write("in", input), O_RDONLY);
  redirect(STDOUT_FILENO, files_.write("out", ""), O_WRONLY | O_APPEND);
  redirect(STDERR_FILENO, files_.write("err", ""), O_WRONLY | O_APPEND);

  Command words = command;
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  const int error = posix_spawnp(&pid_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), command[0]);
}

Process::~Process() {
  signal(SIGKILL);
  reap(0);
}

void Process::reap(int options) {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, options) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
}

bool Process::running() {
  reap(WNOHANG);
  return !status_;
}

void Process::signal(int number) {
  if (running()) kill(pid_, number);
}

Finished Process::wait() {
  reap(0);
  return {status_.value(), out(), err()};
}

Finished run(const Command& command, const std::string& input) {
  return Process(command, input).wait();
}

std::string program(const std::string& name) { return FLOWSIEVE_PROGRAM_DIR "/" + name; }

Finished run_flowsieve(Command arguments, const std::string& input) {
  arguments.insert(arguments.begin(), program("flowsieve"));
  return run(arguments, input);
}

bool eventually(const std::function<bool()>& condition, std::chrono::seconds limit) {
  const auto deadline = std::chrono::steady_clock::now() + limit;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return true;
}

}  // namespace flowsieve::test
