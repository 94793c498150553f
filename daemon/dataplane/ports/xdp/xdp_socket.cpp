#include "daemon/dataplane/ports/xdp/xdp_socket.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <thread>
#include <utility>

#include "daemon/dataplane/ports/interface.h"

namespace flowsieve {
namespace {

// XDP_USE_SG and XDP_PKT_CONTD of Linux 6.6, which older headers lack.
constexpr std::uint16_t kUseScatterGather = 1 << 4;
constexpr std::uint32_t kFrameContinues = 1;

constexpr unsigned kRingBatch = 64;

// The kernel's limits: on the pieces of a frame, and on those that one call sends by copying.
constexpr unsigned kMostPieces = 17;
constexpr unsigned kPiecesPerSend = 32;

xdp_statistics statistics_of(const Descriptor& socket) {
  return socket_option<xdp_statistics>(socket, SOL_XDP, XDP_STATISTICS);
}

}  // namespace

Descriptor XdpSocket::make(int interface, std::span<std::uint8_t> pool_memory, unsigned ring_size) {
  Descriptor made(checked(socket(AF_XDP, SOCK_RAW | SOCK_CLOEXEC, 0), "cannot use AF_XDP"));
  const auto set = [&](int level, int name, const auto& value) {
    checked(setsockopt(made.get(), level, name, &value, sizeof value),
            "cannot share packet buffers with the kernel");
  };
  xdp_umem_reg pool;
  std::memset(&pool, 0, sizeof pool);  // newer kernels read its padding
  pool.addr = reinterpret_cast<std::uintptr_t>(pool_memory.data());
  pool.len = pool_memory.size();
  pool.chunk_size = kChunk;
  pool.headroom = RTE_CACHE_LINE_ROUNDUP(sizeof(rte_mempool_objhdr)) + sizeof(rte_mbuf);
  set(SOL_XDP, XDP_UMEM_REG, pool);
  for (const int ring : {XDP_UMEM_FILL_RING, XDP_RX_RING, XDP_TX_RING, XDP_UMEM_COMPLETION_RING})
    set(SOL_XDP, ring, ring_size);
  set(SOL_SOCKET, SO_BINDTOIFINDEX, interface);
  return made;
}

XdpSocket::XdpSocket(Descriptor made, const MbufPool& buffers, unsigned ring_size)
    : socket_(std::move(made)), buffers_(buffers), ring_size_(ring_size), unfilled_(ring_size) {
  const auto map = [&](auto& ring, const xdp_ring_offset& at, std::size_t entry_size, off_t page) {
    Mapping memory(socket_, at.desc + ring_size * entry_size, page);
    ring = {.mask = ring_size - 1,
            .size = ring_size,
            .producer = memory.at<__u32>(at.producer),
            .consumer = memory.at<__u32>(at.consumer),
            .ring = memory.at<void>(at.desc),
            .flags = memory.at<__u32>(at.flags)};
    return memory;
  };
  const auto at = socket_option<xdp_mmap_offsets>(socket_, SOL_XDP, XDP_MMAP_OFFSETS);
  rings_ = {map(fill_, at.fr, sizeof(__u64), XDP_UMEM_PGOFF_FILL_RING),
            map(received_, at.rx, sizeof(xdp_desc), XDP_PGOFF_RX_RING),
            map(to_send_, at.tx, sizeof(xdp_desc), XDP_PGOFF_TX_RING),
            map(completed_, at.cr, sizeof(__u64), XDP_UMEM_PGOFF_COMPLETION_RING)};
  refill();
}

int XdpSocket::bind(int interface, unsigned queue, bool jumbo, bool copy) {
  const sockaddr_xdp address{
      .sxdp_family = AF_XDP,
      .sxdp_flags = static_cast<__u16>(XDP_USE_NEED_WAKEUP | (jumbo ? kUseScatterGather : 0) |
                                       (copy ? XDP_COPY : 0)),
      .sxdp_ifindex = static_cast<__u32>(interface),
      .sxdp_queue_id = queue};
  // The kernel takes a moment to free the queue of a socket that has just closed.
  for (int attempts = 1;
       ::bind(descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0;
       ++attempts) {
    if (errno != EBUSY || attempts == 100) return errno;
    std::this_thread::sleep_for(std::chrono::milliseconds{50});
  }
  zero_copy_ =
      (socket_option<xdp_options>(socket_, SOL_XDP, XDP_OPTIONS).flags & XDP_OPTIONS_ZEROCOPY) != 0;
  return 0;
}

inline rte_mbuf* XdpSocket::mbuf_at(std::uint64_t address) const {
  return reinterpret_cast<rte_mbuf*>(
      &buffers_.memory()[address / kChunk * kChunk + buffers_.get()->header_size]);
}

inline std::uint64_t XdpSocket::address_of(const void* place) const {
  return static_cast<const std::uint8_t*>(place) - buffers_.memory().data();
}

std::uint32_t XdpSocket::pieces_waiting() const {
  return __atomic_load_n(to_send_.producer, __ATOMIC_RELAXED) -
         __atomic_load_n(to_send_.consumer, __ATOMIC_RELAXED);
}

unsigned XdpSocket::receive(Mbufs mbufs) {
  std::uint32_t first = 0;
  const unsigned pieces = xsk_ring_cons__peek(&received_, mbufs.size(), &first);
  unsigned count = 0;
  for (unsigned i = 0; i < pieces; ++i) {
    const xdp_desc& piece = *xsk_ring_cons__rx_desc(&received_, first + i);
    rte_mbuf* mbuf = mbuf_at(piece.addr);
    mbuf->data_off = piece.addr - address_of(mbuf->buf_addr);
    mbuf->pkt_len = mbuf->data_len = piece.len;
    if (unfinished_ == nullptr) {
      unfinished_ = mbuf;
    } else {
      rte_pktmbuf_chain(unfinished_, mbuf);
    }
    if ((piece.options & kFrameContinues) == 0)
      mbufs[count++] = std::exchange(unfinished_, nullptr);
  }
  if (pieces > 0) xsk_ring_cons__release(&received_, pieces);
  unfilled_ += pieces;
  refill();
  if (in_flight_ > 0 && (pieces == 0 || has_frames_waiting())) flush();
  return count;
}

void XdpSocket::refill() {
  std::array<rte_mbuf*, kRingBatch> fresh;
  while (unfilled_ >= kRingBatch && xsk_prod_nb_free(&fill_, kRingBatch) >= kRingBatch &&
         buffers_.allocate(fresh)) {
    std::uint32_t at = 0;
    xsk_ring_prod__reserve(&fill_, kRingBatch, &at);
    for (const rte_mbuf* mbuf : fresh) *xsk_ring_prod__fill_addr(&fill_, at++) = address_of(mbuf);
    xsk_ring_prod__submit(&fill_, kRingBatch);
    unfilled_ -= kRingBatch;
  }
  if (xsk_ring_prod__needs_wakeup(&fill_)) recv(descriptor(), nullptr, 0, MSG_DONTWAIT);
}

unsigned XdpSocket::transmit(Mbufs mbufs) {
  Batch originals;
  unsigned taken = 0;
  for (rte_mbuf*& mbuf : mbufs) {
    if (mbuf->pool != buffers_.get()) {
      rte_mbuf* copy = buffers_.copy(mbuf);
      if (copy == nullptr) break;
      originals.add(std::exchange(mbuf, copy));
    }
    if (!enqueue(mbuf)) break;
    ++taken;
  }
  free_buffers(originals.take());
  free_buffers(mbufs.subspan(taken));
  accepted_ += taken;
  flush();
  return taken;
}

// The kernel gives back each piece by itself, so the chain is taken apart.
inline bool XdpSocket::enqueue(rte_mbuf* mbuf) {
  const unsigned pieces = mbuf->nb_segs;
  std::uint32_t at = 0;
  if (pieces > kMostPieces || in_flight_ + pieces > ring_size_ ||
      xsk_ring_prod__reserve(&to_send_, pieces, &at) == 0) {
    return false;
  }
  for (; mbuf != nullptr; mbuf = std::exchange(mbuf->next, nullptr)) {
    *xsk_ring_prod__tx_desc(&to_send_, at++) = {address_of(data_of(mbuf)), mbuf->data_len,
                                                mbuf->next != nullptr ? kFrameContinues : 0};
    mbuf->nb_segs = 1;
  }
  xsk_ring_prod__submit(&to_send_, pieces);
  in_flight_ += pieces;
  return true;
}

// One call sends a batch at most, and stops with EBUSY at a frame that the driver drops. The ring
// cannot tell a full batch from a full device, since older kernels are late to show what they took.
// What a full device leaves in the ring goes with a later turn.
void XdpSocket::flush() {
  unsigned batches = std::min(pieces_waiting() / kPiecesPerSend + 1, 8U);
  while (batches > 0 && xsk_ring_prod__needs_wakeup(&to_send_) &&
         send(descriptor(), nullptr, 0, MSG_DONTWAIT) < 0) {
    if (errno == EBUSY && !zero_copy_) {
      ++refused_;
    } else {
      --batches;
    }
  }
  reap();
}

void XdpSocket::reap() {
  std::array<rte_mbuf*, kRingBatch> done;
  std::uint32_t first = 0;
  while (const unsigned count = xsk_ring_cons__peek(&completed_, kRingBatch, &first)) {
    for (unsigned i = 0; i < count; ++i) {
      done[i] = mbuf_at(*xsk_ring_cons__comp_addr(&completed_, first + i));
    }
    xsk_ring_cons__release(&completed_, count);
    free_buffers({done.data(), count});
    in_flight_ -= count;
  }
}

// Older kernels are late to show what they took, so a frame may seem both waiting and refused. The
// counts are capped, so that a frame that was once reported as sent stays so.
Port::Unsent XdpSocket::unsent() {
  std::uint64_t waiting = 0;
  for (std::uint32_t back = pieces_waiting(); back > 0; --back) {
    const xdp_desc& piece = *xsk_ring_prod__tx_desc(&to_send_, to_send_.cached_prod - back);
    waiting += (piece.options & kFrameContinues) == 0 ? 1 : 0;
  }
  const std::uint64_t open = accepted_ - known_sent_;
  const std::uint64_t lost =
      std::min<std::uint64_t>(refused_ + statistics_of(socket_).tx_invalid_descs, open);
  waiting = std::min(waiting, open - lost);
  known_sent_ = accepted_ - waiting - lost;
  return {waiting, lost};
}

std::uint64_t XdpSocket::missed() const {
  const xdp_statistics statistics = statistics_of(socket_);
  return statistics.rx_dropped + statistics.rx_ring_full;
}

bool XdpSocket::lost_its_interface() const {
  return socket_option<int>(socket_, SOL_SOCKET, SO_ERROR) == ENETDOWN;
}

bool XdpSocket::has_invalid_frames() const { return statistics_of(socket_).tx_invalid_descs > 0; }

std::uint32_t XdpSocket::progress() const {
  return __atomic_load_n(to_send_.consumer, __ATOMIC_RELAXED) +
         __atomic_load_n(completed_.producer, __ATOMIC_RELAXED);
}

}  // namespace flowsieve
