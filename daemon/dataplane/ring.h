#pragma once

#include <cstdint>
#include <span>
#include <type_traits>

#include <rte_ring.h>

#include "core/flow/pages.h"

namespace flowsieve {

enum class Writers : std::uint8_t { kOne, kMany };

// A DPDK ring with one reader.
template <typename T, Writers kWriters>
class Ring {
  static constexpr unsigned kItemSize = sizeof(T);  // NOLINT(bugprone-sizeof-expression)
  static_assert(std::is_trivially_copyable_v<T> && kItemSize % 4 == 0);

 public:
  // `count` is a power of two.
  explicit Ring(unsigned count)
      : pages_(static_cast<std::size_t>(rte_ring_get_memsize_elem(kItemSize, count)), true),
        ring_(reinterpret_cast<rte_ring*>(pages_.as<char>())) {
    rte_ring_init(ring_, "", count,
                  RING_F_SC_DEQ | (kWriters == Writers::kOne ? RING_F_SP_ENQ : 0));
  }

  // Takes as many of the first items as fit, and says how many.
  unsigned push(std::span<const T> items) {
    const auto count = static_cast<unsigned>(items.size());
    const auto* first = static_cast<const void*>(items.data());
    if constexpr (kWriters == Writers::kOne) {
      return rte_ring_sp_enqueue_burst_elem(ring_, first, kItemSize, count, nullptr);
    } else {
      return rte_ring_mp_enqueue_burst_elem(ring_, first, kItemSize, count, nullptr);
    }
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

}  // namespace flowsieve
