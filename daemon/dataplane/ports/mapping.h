#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include <sys/mman.h>

#include "io/system/posix.h"

namespace flowsieve {

inline constexpr std::size_t kHugePageSize = 2 << 20;

// Memory that is shared with the kernel or another process. It keeps its file open.
class Mapping {
 public:
  Mapping() = default;
  Mapping(const Descriptor& file, std::size_t size, off_t offset = 0,
          const std::string& failure = "cannot map shared memory") {
    void* start = mmap(size < kHugePageSize ? nullptr : aligned_gap(size), size,
                       PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), offset);
    checked(start == MAP_FAILED ? -1 : 0, failure);
    bytes_ = {static_cast<std::uint8_t*>(start), size};
  }
  Mapping(Mapping&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Mapping& operator=(Mapping&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Mapping() {
    if (!bytes_.empty()) munmap(bytes_.data(), bytes_.size());
  }

  std::span<std::uint8_t> bytes() const { return bytes_; }

  template <typename T>
  T* at(std::size_t offset = 0) const {
    return reinterpret_cast<T*>(bytes_.data() + offset);
  }

 private:
  // A free address at which huge pages fit.
  static void* aligned_gap(std::size_t size) {
    void* gap = mmap(nullptr, size + kHugePageSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (gap == MAP_FAILED) return nullptr;
    munmap(gap, size + kHugePageSize);
    return static_cast<char*>(gap) + -reinterpret_cast<std::uintptr_t>(gap) % kHugePageSize;
  }

  std::span<std::uint8_t> bytes_;
};

}  // namespace flowsieve
