#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>

namespace flowsieve {

// GCC takes a function that only prefetches for one that does nothing, and drops calls to it. The
// empty statement is a side effect that it must keep.
inline void prefetch_line(const void* address) {
  __builtin_prefetch(address, 1);
  asm volatile("");
}

// The cache lines at an object's start and end, or its first two.
template <typename T>
void prefetch_object(const T& object) {
  prefetch_line(&object);
  if constexpr (sizeof(T) != 64)
    prefetch_line(reinterpret_cast<const char*>(&object) + std::min<std::size_t>(sizeof(T), 128) -
                  1);
}

// Zeroed memory straight from the kernel, on transparent huge pages where it has them.
class Pages {
 public:
  // With `resident`, every page is faulted in now instead of by a packet.
  Pages(std::size_t size, bool resident);
  ~Pages();
  Pages(const Pages&) = delete;
  Pages& operator=(const Pages&) = delete;

  // Keeps the contents without copying them, though their address may change.
  void grow(std::size_t size);

  template <typename T>
  T* as() const {
    static_assert(std::is_trivially_copyable_v<T>);
    return static_cast<T*>(start_);
  }

 private:
  void* start_;
  std::size_t size_;
};

}  // namespace flowsieve
