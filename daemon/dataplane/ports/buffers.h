// The buffers that hold packets, which are DPDK's mbufs on every kind of port.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <rte_mbuf.h>

#include "core/flow/pages.h"
#include "daemon/dataplane/ports/port.h"
#include "io/system/posix.h"

namespace flowsieve {

// Buffers that each thread keeps to itself, at most.
inline constexpr unsigned kCachedBuffers = 384;

// Places in each ring by which a worker is handed packets.
inline constexpr unsigned kHandOffRingSize = 4096;

// Buffers that may be on their way through the workers, and so in no port's queue.
inline unsigned buffers_in_transit(unsigned workers) {
  const unsigned in_rings = workers > 1 ? 2 * kHandOffRingSize : 0;
  constexpr unsigned kHeldByAThread = kCachedBuffers + 4 * unsigned{kMaxBurst};
  return (workers + 1) * kHeldByAThread + workers * in_rings;
}

class MbufPool {
 public:
  // In DPDK's memory, where a device can reach them.
  static MbufPool for_device(unsigned count, int numa_node);

  // In one plain mapping, `stride` bytes apart, each with `private_size` bytes behind its rte_mbuf.
  static MbufPool contiguous(unsigned count, unsigned stride, std::uint16_t private_size = 0);

  // The same in memory that outlives the pool. Without `cached`, threads keep none to themselves.
  static MbufPool within(std::span<std::uint8_t> memory, unsigned stride, bool cached,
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

// For the buffers of a stamped port, which have room for it.
inline Instant& arrival_of(rte_mbuf* mbuf) {
  return *static_cast<Instant*>(rte_mbuf_to_priv(mbuf));
}

// Fills the frame of a packet from a live port. It goes field by field, since copying a whole
// temporary would stall on the narrow stores that made it.
inline void fill_frame(Frame& frame, rte_mbuf* mbuf, const Port::Traits& port, const Now& now) {
  __builtin_prefetch(data_of(mbuf));
  frame.bytes = {data_of(mbuf), mbuf->data_len};
  frame.clock = port.stamped ? arrival_of(mbuf) : now.clock;
  frame.time = now.time + (frame.clock - now.clock);
  frame.wire_length = mbuf->pkt_len;
  frame.link = port.link;
  frame.segment_size =
      (mbuf->ol_flags & RTE_MBUF_F_RX_LRO) != 0 ? mbuf->tso_segsz : port.segment_size;
}

inline void fill_frames(Burst& burst, const Port::Traits& port, const Now& now) {
  for (std::size_t i = 0; i < burst.size; ++i)
    fill_frame(burst.frames[i], burst.mbufs[i], port, now);
}

// Packets that are bound for one place.
class Batch {
 public:
  void add(rte_mbuf* mbuf) { mbufs_[size_++] = mbuf; }
  bool empty() const { return size_ == 0; }

  // Valid until the next `add`.
  Mbufs take() { return {mbufs_.data(), std::exchange(size_, 0)}; }

 private:
  std::size_t size_ = 0;
  std::array<rte_mbuf*, kMaxBurst> mbufs_;
};

}  // namespace flowsieve
