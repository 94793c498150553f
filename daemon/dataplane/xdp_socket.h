#pragma once

#include <cstdint>
#include <memory>

#include <xdp/xsk.h>

#include "daemon/dataplane/buffers.h"
#include "daemon/dataplane/interface.h"

namespace flowsieve {

// One queue of an interface, through AF_XDP. The kernel reads and writes the pool's mbufs in place,
// so a frame passes between two sockets on one pool without a copy.
class XdpSocket {
 public:
  // What the pool's stride must be.
  static constexpr unsigned kChunk = 4096;

  // It holds up to `ring_size` buffers in each direction. A jumbo frame takes several.
  XdpSocket(const Interface& interface, unsigned queue, const BufferPool& buffers,
            unsigned ring_size, bool jumbo);

  // As Port's.
  unsigned receive(Mbufs mbufs);
  unsigned transmit(Mbufs mbufs);
  int descriptor() const { return descriptor_; }

  // For any thread.
  std::uint64_t missed() const;

 private:
  void bind(const Interface& interface, unsigned queue, bool jumbo);
  rte_mbuf* mbuf_at(std::uint64_t address) const;
  std::uint64_t address_of(const void* place) const;
  bool enqueue(rte_mbuf* mbuf);
  void refill();
  void flush();
  void reap();

  const BufferPool& buffers_;
  unsigned ring_size_;
  xsk_ring_prod fill_{};
  xsk_ring_cons received_{};
  xsk_ring_prod to_send_{};
  xsk_ring_cons sent_{};
  std::unique_ptr<xsk_umem, ReleaseWith<xsk_umem__delete>> memory_;
  std::unique_ptr<xsk_socket, ReleaseWith<xsk_socket__delete>> socket_;
  int descriptor_ = -1;
  rte_mbuf* unfinished_ = nullptr;  // a jumbo frame whose last piece is yet to be read
  unsigned owed_;                   // buffers that the fill ring lacks
  unsigned in_flight_ = 0;          // buffers that the kernel has yet to send and give back
  unsigned refused_ = 0;            // frames that the driver dropped, and that are not yet reported
};

}  // namespace flowsieve
