#pragma once

#include <algorithm>
#include <cstdint>

#include "core/flow/pages.h"

namespace flowsieve {

// Objects named by index. The most recently freed one is handed out first, while it is still in
// cache, and memory past `high_water` is never touched.
template <typename T>
class SlotPool {
 public:
  SlotPool(std::uint32_t capacity, bool resident)
      : objects_(capacity * sizeof(T), resident),
        free_(capacity * sizeof(std::uint32_t), resident),
        capacity_(capacity) {}

  // The pool must not be full. The object holds whatever it held before.
  std::uint32_t take() {
    constexpr std::uint32_t kLookahead = 4;
    const auto* free = free_.as<std::uint32_t>();
    prefetch(free_count_ > kLookahead ? free[free_count_ - 1 - kLookahead]
                                      : std::min(high_water_ + kLookahead, capacity_));
    return free_count_ > 0 ? free[--free_count_] : high_water_++;
  }

  void give_back(std::uint32_t index) { free_.as<std::uint32_t>()[free_count_++] = index; }

  // Indices stay valid; references do not.
  void grow(std::uint32_t capacity) {
    objects_.grow(capacity * sizeof(T));
    free_.grow(capacity * sizeof(std::uint32_t));
    capacity_ = capacity;
  }

  T& operator[](std::uint32_t index) { return objects_.as<T>()[index]; }
  const T& operator[](std::uint32_t index) const { return objects_.as<T>()[index]; }

  void prefetch(std::uint32_t index) const { prefetch_object(objects_.as<T>()[index]); }

  std::uint32_t size() const { return high_water_ - free_count_; }
  std::uint32_t capacity() const { return capacity_; }
  std::uint32_t room() const { return capacity_ - size(); }
  std::uint32_t high_water() const { return high_water_; }

 private:
  Pages objects_;
  Pages free_;
  std::uint32_t capacity_;
  std::uint32_t high_water_ = 0;
  std::uint32_t free_count_ = 0;
};

}  // namespace flowsieve
