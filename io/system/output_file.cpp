#include "io/system/output_file.h"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <system_error>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/system/printable.h"

namespace flowsieve {
namespace {

constexpr std::size_t kWriteSize = std::size_t{128} << 10;

std::atomic<const char*> open_draft_path;

// An interrupted command leaves no draft behind.
void remove_draft_and_die(int signal) {
  if (const char* path = open_draft_path.load()) unlink(path);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void guard_draft(const char* path) {
  open_draft_path = path;
  for (const int signal : {SIGHUP, SIGINT, SIGTERM}) {
    const auto previous = std::signal(signal, remove_draft_and_die);
    if (previous != SIG_DFL) std::signal(signal, previous);
  }
}

}  // namespace

bool is_standard_output(const std::string& path) {
  std::error_code no_such_file;
  return path.empty() || path == "-" ||
         std::filesystem::equivalent(path, "/dev/stdout", no_such_file);
}

OutputFile::OutputFile(const std::string& path) : name_(path) {
  namespace fs = std::filesystem;
  std::error_code left_to_opening;
  if (is_standard_output(path)) {
    name_ = "standard output";
    descriptor_ = dup(STDOUT_FILENO);
  } else if (const auto status = fs::status(path, left_to_opening);
             fs::exists(status) && !fs::is_regular_file(status)) {
    descriptor_ = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  } else {
    target_ = fs::exists(status) ? fs::canonical(path) : fs::path(path);  // a link stays a link
    open_draft();
  }
  if (descriptor_ < 0) fail();
  is_terminal_ = isatty(descriptor_);
}

void OutputFile::open_draft() {
  draft_ = target_.parent_path() / fmt::format(".{}.{}", target_.filename().native(), getpid());
  descriptor_ = open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor_ < 0) fail();
  guard_draft(draft_.c_str());
  struct stat old{};
  if (stat(target_.c_str(), &old) == 0) fchmod(descriptor_, old.st_mode);
}

OutputFile::~OutputFile() {
  close(descriptor_);
  if (draft_.empty()) return;
  unlink(draft_.c_str());
  open_draft_path = nullptr;
}

void OutputFile::write(std::string_view text) {
  is_terminal_ ? buffer_ += printable(text, Newlines::kKeep) : buffer_ += text;
  if (buffer_.size() >= kWriteSize || is_terminal_) flush();
}

void OutputFile::write_row(std::string_view row) {
  is_terminal_ ? write(printable(row.substr(0, row.size() - 1)) + '\n') : write(row);
}

void OutputFile::flush() {
  for (std::string_view rest = buffer_; !rest.empty();) {
    const ssize_t written = ::write(descriptor_, rest.data(), rest.size());
    if (written < 0) fail();
    rest.remove_prefix(static_cast<std::size_t>(written));
  }
  buffer_.clear();
}

void OutputFile::commit() {
  flush();
  if (!target_.empty() && std::rename(draft_.c_str(), target_.c_str()) != 0) fail();
}

void OutputFile::fail() const {
  throw std::system_error(errno, std::generic_category(), "cannot write " + name_);
}

}  // namespace flowsieve
