#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's

namespace flowsieve {

// A file or `-`, gzipped or not, read front to back through one buffer. Errors name the file.
class InputFile {
 public:
  explicit InputFile(const std::string& path);

  // The bytes that are read and not yet consumed.
  std::span<const std::uint8_t> buffered() const { return {buffer_.get() + begin_, end_ - begin_}; }

  void consume(std::size_t count) { begin_ += count; }

  // Reads until `count` bytes are buffered; false if the file ends first. If it has to read, all
  // earlier spans become invalid.
  bool fill(std::size_t count);

  const std::string& name() const { return name_; }

  // Of the first buffered byte, after decompression.
  std::uint64_t offset() const { return end_offset_ - (end_ - begin_); }

  // As stored, for progress.
  std::uint64_t bytes_read() const;

  // Whether a gzip stream ended before its trailer.
  bool cut_short() const;

 private:
  struct Close {
    void operator()(gzFile_s* file) const;
  };

  using Bytes = std::uint8_t[];  // NOLINT(*-avoid-c-arrays): a vector would zero them

  void move_to_front(std::size_t size);
  [[noreturn]] void fail() const;

  std::string name_;
  std::unique_ptr<gzFile_s, Close> file_;
  std::unique_ptr<Bytes> buffer_;
  std::size_t capacity_ = 0;
  std::size_t begin_ = 0;
  std::size_t end_ = 0;
  std::uint64_t end_offset_ = 0;
};

}  // namespace flowsieve
