#include "daemon/offline/input_file.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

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

  const int got = gzread(file_.get(), buffer_.get() + kept, static_cast<unsigned>(wanted - kept));
  if (got < 0) fail();
  end_ += static_cast<std::size_t>(got);
  return end_ >= count;
}

void InputFile::move_to_front(std::size_t capacity) {
  const auto kept = buffered();
  if (capacity > capacity_) {
    capacity_ = 2 * capacity;
    auto larger = std::make_unique_for_overwrite<Bytes>(capacity_);
    std::ranges::copy(kept, larger.get());
    buffer_ = std::move(larger);
  } else {
    std::memmove(buffer_.get(), kept.data(), kept.size());
  }
  buffer_offset_ += begin_;
  begin_ = 0;
  end_ = kept.size();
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
