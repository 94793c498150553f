#include "io/system/input_file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>
#include <utility>

#include <fmt/core.h>
#include <unistd.h>
#include <zlib.h>

namespace flowsieve {
namespace {

// Small enough to stay in the cache between the kernel's copy and our reading it.
constexpr std::size_t kReadSize = std::size_t{128} << 10;

// Many files are opened only to see what they are.
constexpr std::size_t kFirstReadSize = 4096;

}  // namespace

void InputFile::Close::operator()(gzFile_s* file) const { gzclose(file); }

InputFile::InputFile(const std::string& path)
    : name_(path == "-" ? "standard input" : path),
      file_(path == "-" ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path.c_str(), "rbe")) {
  if (!file_) throw std::system_error(errno, std::generic_category(), name_);
}

bool InputFile::fill(std::size_t count) {
  const std::size_t kept = end_ - begin_;
  if (kept >= count) return true;
  const std::size_t wanted = std::max(count, kept + (capacity_ == 0 ? kFirstReadSize : kReadSize));
  move_to_front(wanted);

  const int got = gzread(file_.get(), buffer_.get() + end_, static_cast<unsigned>(wanted - kept));
  if (got < 0) fail();
  end_ += static_cast<std::size_t>(got);
  end_offset_ += static_cast<std::size_t>(got);
  return end_ - begin_ >= count;
}

// The kernel copies faster to the start of a cache line, so what is kept ends at one.
void InputFile::move_to_front(std::size_t size) {
  constexpr std::size_t kLine = 64;
  const auto kept = buffered();
  std::unique_ptr<Bytes> smaller;
  if (size + kLine > capacity_) {
    capacity_ = 2 * size + kLine;
    smaller = std::exchange(buffer_, std::make_unique_for_overwrite<Bytes>(capacity_));
  }
  begin_ = -reinterpret_cast<std::uintptr_t>(buffer_.get() + kept.size()) % kLine;
  end_ = begin_ + kept.size();
  if (!kept.empty()) std::memmove(buffer_.get() + begin_, kept.data(), kept.size());
}

void InputFile::fail() const {
  int code = 0;
  gzerror(file_.get(), &code);
  if (code == Z_ERRNO) throw std::system_error(errno, std::generic_category(), name_);
  throw std::runtime_error(
      fmt::format("{}: the gzip data is damaged before offset {}", name_, bytes_read()));
}

std::uint64_t InputFile::bytes_read() const { return std::max<z_off_t>(gzoffset(file_.get()), 0); }

bool InputFile::cut_short() const {
  int code = 0;
  gzerror(file_.get(), &code);
  return code == Z_BUF_ERROR;
}

}  // namespace flowsieve
