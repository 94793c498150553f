#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include <rte_mbuf.h>

#include "core/flow/pages.h"
#include "io/system/posix.h"

namespace flowsieve {

using Mbufs = std::span<rte_mbuf*>;

// Buffers that each thread keeps to itself, at most.
inline constexpr unsigned kCachedBuffers = 384;

class BufferPool {
 public:
  // In DPDK's memory, where a device can reach them.
  static BufferPool for_device(unsigned count, int numa_node);

  // In one plain mapping, `stride` bytes apart, each with `private_size` bytes behind its rte_mbuf.
  static BufferPool contiguous(unsigned count, unsigned stride, std::uint16_t private_size = 0);

  // The same in memory that outlives the pool. Without `cached`, threads keep none to themselves.
  static BufferPool within(std::span<std::uint8_t> memory, unsigned stride, bool cached,
                           std::uint16_t private_size = 0);

  // Fills all of `mbufs`, or none.
  bool allocate(Mbufs mbufs) const;

  // Null if there are too few buffers.
  rte_mbuf* copy(const rte_mbuf* packet) const;

  rte_mempool* get() const { return pool_.get(); }
  std::uint16_t data_room() const {
    return rte_pktmbuf_data_room_size(get()) - RTE_PKTMBUF_HEADROOM;
  }

  // Of a contiguous pool.
  std::span<std::uint8_t> memory() const { return memory_; }

 private:
  std::unique_ptr<Pages> pages_;
  std::span<std::uint8_t> memory_;
  std::unique_ptr<rte_mempool, ReleaseWith<rte_mempool_free>> pool_;
};

void free_buffers(Mbufs mbufs);

inline std::uint8_t* data_of(const rte_mbuf* mbuf) {
  return static_cast<std::uint8_t*>(mbuf->buf_addr) + mbuf->data_off;
}

}  // namespace flowsieve
