#pragma once

#include <array>
#include <cstdint>
#include <span>

#include <xdp/xsk.h>

#include "daemon/dataplane/ports/buffers.h"
#include "daemon/dataplane/ports/mapping.h"

namespace flowsieve {

// One queue of an interface, through AF_XDP. The kernel reads and writes the pool's mbufs in place,
// so a frame passes between two sockets on one pool without a copy.
//
// One process makes the socket and another uses it. libxdp cannot do that, so only its rings are
// used.
class XdpSocket {
 public:
  // What the pool's stride must be.
  static constexpr unsigned kChunk = 4096;

  // The step that takes privileges. The socket can be bound only to that interface.
  static Descriptor make(int interface, std::span<std::uint8_t> pool_memory, unsigned ring_size);

  // It holds up to `ring_size` buffers in each direction. A jumbo frame takes several.
  XdpSocket(Descriptor made, const MbufPool& buffers, unsigned ring_size);

  // Returns an error's number, or 0. Without `copy`, the driver chooses.
  int bind(int interface, unsigned queue, bool jumbo, bool copy);
  bool zero_copy() const { return zero_copy_; }

  // For the queue's worker. These do what Port's do, but `receive` fills only mbufs.
  unsigned receive(Mbufs mbufs);
  unsigned transmit(Mbufs mbufs);
  Port::Unsent unsent();
  int descriptor() const { return socket_.get(); }

  // For any thread.
  std::uint64_t missed() const;
  bool lost_its_interface() const;  // says so only once
  bool has_invalid_frames() const;
  bool has_frames_waiting() const { return pieces_waiting() > 0; }
  std::uint32_t progress() const;  // changes whenever the kernel takes or finishes a frame

 private:
  rte_mbuf* mbuf_at(std::uint64_t address) const;
  std::uint64_t address_of(const void* place) const;
  std::uint32_t pieces_waiting() const;
  bool enqueue(rte_mbuf* mbuf);
  void refill();
  void flush();
  void reap();

  Descriptor socket_;
  const MbufPool& buffers_;
  unsigned ring_size_;
  xsk_ring_prod fill_{};
  xsk_ring_cons received_{};
  xsk_ring_prod to_send_{};
  xsk_ring_cons completed_{};
  std::array<Mapping, 4> rings_;
  bool zero_copy_ = false;
  rte_mbuf* unfinished_ = nullptr;  // a jumbo frame whose last piece is yet to be read
  unsigned unfilled_;               // buffers that the fill ring lacks
  unsigned in_flight_ = 0;          // buffers that the kernel has yet to send and give back
  std::uint64_t accepted_ = 0;      // frames
  std::uint64_t refused_ = 0;       // of those, by the driver
  std::uint64_t known_sent_ = 0;    // of those, at the last `unsent`
};

}  // namespace flowsieve
