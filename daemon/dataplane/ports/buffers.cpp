#include "daemon/dataplane/ports/buffers.h"

#include <atomic>
#include <stdexcept>

#include <fmt/core.h>
#include <rte_errno.h>

namespace flowsieve {
namespace {

// ThreadSanitizer cannot see into DPDK's library, where a pool passes buffers between threads.
void tell_sanitizer_of_pool_use() {
#ifdef __SANITIZE_THREAD__
  static std::atomic<int> uses;
  ++uses;
#endif
}

std::string next_pool_name() {
  static int pools = 0;
  return fmt::format("buffers{}", pools++);
}

// A cache holds up to half as many again as it is asked to. A small pool can spare none.
unsigned cache_size_for(unsigned count) { return count < 1024 ? 0 : kCachedBuffers * 2 / 3; }

[[noreturn]] void fail_to_make_pool(unsigned count) {
  throw std::runtime_error(fmt::format(
      "cannot make {} packet buffers: {}; check the free memory, and that DPDK's ring mempool "
      "driver (librte-mempool-ring) is installed",
      count, rte_strerror(rte_errno)));
}

}  // namespace

MbufPool MbufPool::for_device(unsigned count, int numa_node) {
  MbufPool buffers;
  buffers.pool_.reset(rte_pktmbuf_pool_create(next_pool_name().c_str(), count,
                                              cache_size_for(count), 0, RTE_MBUF_DEFAULT_BUF_SIZE,
                                              numa_node));
  if (!buffers.pool_) fail_to_make_pool(count);
  return buffers;
}

MbufPool MbufPool::contiguous(unsigned count, unsigned stride, std::uint16_t private_size) {
  const std::size_t size = std::size_t{count} * stride;
  auto pages = std::make_unique<Pages>(size, false);
  MbufPool buffers = within({pages->as<std::uint8_t>(), size}, stride, true, private_size);
  buffers.pages_ = std::move(pages);
  return buffers;
}

MbufPool MbufPool::within(std::span<std::uint8_t> memory, unsigned stride, bool cached,
                          std::uint16_t private_size) {
  constexpr unsigned kFlags = RTE_MEMPOOL_F_NO_SPREAD | RTE_MEMPOOL_F_NO_IOVA_CONTIG;
  const unsigned object_size = stride - rte_mempool_calc_obj_size(0, kFlags, nullptr);
  const auto count = static_cast<unsigned>(memory.size() / stride);
  MbufPool buffers;
  buffers.memory_ = memory;
  buffers.pool_.reset(rte_mempool_create_empty(
      next_pool_name().c_str(), count, object_size, cached ? cache_size_for(count) : 0,
      sizeof(rte_pktmbuf_pool_private), SOCKET_ID_ANY, kFlags));
  rte_mempool* pool = buffers.get();
  if (pool == nullptr) fail_to_make_pool(count);

  rte_pktmbuf_pool_private layout{.mbuf_data_room_size = static_cast<std::uint16_t>(
                                      object_size - sizeof(rte_mbuf) - private_size),
                                  .mbuf_priv_size = private_size};
  rte_pktmbuf_pool_init(pool, &layout);
  if (rte_mempool_populate_iova(pool, reinterpret_cast<char*>(memory.data()), RTE_BAD_IOVA,
                                memory.size(), nullptr, nullptr) <= 0) {
    fail_to_make_pool(count);
  }
  rte_mempool_obj_iter(pool, rte_pktmbuf_init, nullptr);
  return buffers;
}

bool MbufPool::allocate(Mbufs mbufs) const {
  const auto count = static_cast<unsigned>(mbufs.size());
  if (rte_mempool_get_bulk(get(), reinterpret_cast<void**>(mbufs.data()), count) != 0) return false;
  tell_sanitizer_of_pool_use();
  for (rte_mbuf* mbuf : mbufs) rte_pktmbuf_reset(mbuf);
  return true;
}

rte_mbuf* MbufPool::copy(const rte_mbuf* packet) const {
  rte_mbuf* copy = rte_pktmbuf_copy(packet, get(), 0, UINT32_MAX);
  tell_sanitizer_of_pool_use();
  return copy;
}

void free_buffers(Mbufs mbufs) {
  if (mbufs.empty()) return;
  tell_sanitizer_of_pool_use();
  rte_pktmbuf_free_bulk(mbufs.data(), static_cast<unsigned>(mbufs.size()));
}

}  // namespace flowsieve
