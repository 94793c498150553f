#pragma once

#include <atomic>
#include <span>
#include <type_traits>

#include <rte_pause.h>
#include <rte_ring.h>

#include "core/flow/pages.h"

namespace flowsieve {

// A DPDK ring with one writer and one reader.
template <typename T>
class Ring {
  static constexpr unsigned kItemSize = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  static_assert(std::is_trivially_copyable_v<T> && kItemSize % 4 == 0);

 public:
  // `count` is a power of two.
  explicit Ring(unsigned count)
      : pages_(static_cast<std::size_t>(rte_ring_get_memsize_elem(kItemSize, count)), true),
        ring_(reinterpret_cast<rte_ring*>(pages_.as<char>())) {
    rte_ring_init(ring_, "", count, RING_F_SP_ENQ | RING_F_SC_DEQ);
  }

  // Takes as many of the first items as fit, and says how many.
  unsigned push(std::span<const T> items) {
    return rte_ring_sp_enqueue_burst_elem(ring_, static_cast<const void*>(items.data()), kItemSize,
                                          static_cast<unsigned>(items.size()), nullptr);
  }

  unsigned pop(std::span<T> items) {
    return rte_ring_sc_dequeue_burst_elem(ring_, static_cast<void*>(items.data()), kItemSize,
                                          static_cast<unsigned>(items.size()), nullptr);
  }

  // For any thread, and out of date at once.
  unsigned size() const {
    const unsigned taken = __atomic_load_n(&ring_->cons.tail, __ATOMIC_ACQUIRE);
    return __atomic_load_n(&ring_->prod.tail, __ATOMIC_RELAXED) - taken;
  }

 private:
  Pages pages_;
  rte_ring* ring_;
};

// A ring for several writers, who take turns by a spin lock. DPDK's own ring for many writers spins
// as well, but with a relaxed load, and ThreadSanitizer then sees a race between writer and reader.
template <typename T>
class SharedRing : Ring<T> {
 public:
  using Ring<T>::Ring;
  using Ring<T>::pop;
  using Ring<T>::size;

  unsigned push(std::span<const T> items) {
    while (writing_.test_and_set(std::memory_order_acquire)) {
      while (writing_.test(std::memory_order_relaxed)) rte_pause();
    }
    const unsigned taken = Ring<T>::push(items);
    writing_.clear(std::memory_order_release);
    return taken;
  }

 private:
  alignas(64) std::atomic_flag writing_;
};

}  // namespace flowsieve
