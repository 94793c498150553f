#include "daemon/dataplane/xdp_socket.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <thread>
#include <utility>

#include <fmt/core.h>
#include <sys/socket.h>

namespace flowsieve {
namespace {

// XDP_USE_SG and XDP_PKT_CONTD of Linux 6.6, which older headers lack.
constexpr std::uint16_t kUseScatterGather = 1 << 4;
constexpr std::uint32_t kFrameContinues = 1;

constexpr unsigned kBatch = 64;

}  // namespace

XdpSocket::XdpSocket(const Interface& interface, unsigned queue, const BufferPool& buffers,
                     unsigned ring_size, bool jumbo)
    : buffers_(buffers), ring_size_(ring_size), owed_(ring_size) {
  const xsk_umem_config layout{
      .fill_size = ring_size,
      .comp_size = ring_size,
      .frame_size = kChunk,
      .frame_headroom = static_cast<std::uint32_t>(buffers.get()->header_size + sizeof(rte_mbuf))};
  xsk_umem* memory = nullptr;
  const int error = -xsk_umem__create(&memory, buffers.memory().data(), buffers.memory().size(),
                                      &fill_, &sent_, &layout);
  if (error != 0) {
    throw std::runtime_error(fmt::format(
        "cannot share packet buffers with {}: {}; that takes AF_XDP in the kernel, and root or "
        "CAP_NET_RAW and CAP_IPC_LOCK",
        interface.name, error_text(error)));
  }
  memory_.reset(memory);
  refill();
  bind(interface, queue, jumbo);
}

void XdpSocket::bind(const Interface& interface, unsigned queue, bool jumbo) {
  xsk_socket_config options{.rx_size = ring_size_, .tx_size = ring_size_};
  options.libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD;
  options.bind_flags = XDP_USE_NEED_WAKEUP | (jumbo ? kUseScatterGather : 0);
  xsk_socket* socket = nullptr;
  int error = EBUSY;
  // The kernel takes a moment to free the queue of a daemon that has just ended.
  for (int attempt = 0; error == EBUSY && attempt < 100; ++attempt) {
    if (attempt > 0) std::this_thread::sleep_for(std::chrono::milliseconds{50});
    error = -xsk_socket__create(&socket, interface.name.c_str(), queue, memory_.get(), &received_,
                                &to_send_, &options);
  }
  if (error != 0) {
    throw std::runtime_error(fmt::format(
        "cannot open queue {} of {} with AF_XDP: {}{}", queue, interface.name, error_text(error),
        jumbo ? "; its jumbo MTU takes Linux 6.6, so lower that or bind the NIC to DPDK" : ""));
  }
  socket_.reset(socket);
  descriptor_ = xsk_socket__fd(socket);
}

inline rte_mbuf* XdpSocket::mbuf_at(std::uint64_t address) const {
  return reinterpret_cast<rte_mbuf*>(
      &buffers_.memory()[address / kChunk * kChunk + buffers_.get()->header_size]);
}

inline std::uint64_t XdpSocket::address_of(const void* place) const {
  return static_cast<const std::uint8_t*>(place) - buffers_.memory().data();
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
  owed_ += pieces;
  refill();
  if (pieces == 0 && in_flight_ > 0) flush();
  return count;
}

void XdpSocket::refill() {
  std::array<rte_mbuf*, kBatch> fresh;
  while (owed_ >= kBatch && xsk_prod_nb_free(&fill_, kBatch) >= kBatch &&
         buffers_.allocate(fresh)) {
    std::uint32_t at = 0;
    xsk_ring_prod__reserve(&fill_, kBatch, &at);
    for (const rte_mbuf* mbuf : fresh) *xsk_ring_prod__fill_addr(&fill_, at++) = address_of(mbuf);
    xsk_ring_prod__submit(&fill_, kBatch);
    owed_ -= kBatch;
  }
  if (descriptor_ >= 0 && xsk_ring_prod__needs_wakeup(&fill_)) {
    recv(descriptor_, nullptr, 0, MSG_DONTWAIT);
  }
}

unsigned XdpSocket::transmit(Mbufs mbufs) {
  unsigned taken = 0;
  while (taken < mbufs.size() && enqueue(mbufs[taken])) ++taken;
  free_buffers(mbufs.subspan(taken));
  flush();
  const unsigned lost = std::min(refused_, taken);
  refused_ -= lost;
  return taken - lost;
}

// The kernel gives back each piece by itself, so the chain is taken apart.
inline bool XdpSocket::enqueue(rte_mbuf* mbuf) {
  const unsigned pieces = mbuf->nb_segs;
  std::uint32_t at = 0;
  if (in_flight_ + pieces > ring_size_ || xsk_ring_prod__reserve(&to_send_, pieces, &at) == 0) {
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

// One call sends a batch at most, and stops with EBUSY at a frame that the driver drops. What a
// full device leaves in the ring goes with a later turn.
void XdpSocket::flush() {
  for (unsigned calls = 0; calls < kBatch && xsk_ring_prod__needs_wakeup(&to_send_); ++calls) {
    const std::uint32_t before = __atomic_load_n(to_send_.consumer, __ATOMIC_RELAXED);
    if (send(descriptor_, nullptr, 0, MSG_DONTWAIT) >= 0) break;
    if (errno == EBUSY) ++refused_;
    if (__atomic_load_n(to_send_.consumer, __ATOMIC_RELAXED) == before) break;
  }
  reap();
}

void XdpSocket::reap() {
  std::array<rte_mbuf*, kBatch> done;
  std::uint32_t first = 0;
  while (const unsigned count = xsk_ring_cons__peek(&sent_, kBatch, &first)) {
    for (unsigned i = 0; i < count; ++i) {
      done[i] = mbuf_at(*xsk_ring_cons__comp_addr(&sent_, first + i));
    }
    xsk_ring_cons__release(&sent_, count);
    free_buffers({done.data(), count});
    in_flight_ -= count;
  }
}

std::uint64_t XdpSocket::missed() const {
  xdp_statistics statistics{};
  socklen_t size = sizeof statistics;
  getsockopt(descriptor_, SOL_XDP, XDP_STATISTICS, &statistics, &size);
  return statistics.rx_dropped + statistics.rx_ring_full;
}

}  // namespace flowsieve
