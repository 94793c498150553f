#pragma once

#include <array>
#include <span>
#include <utility>

#include "core/pipeline/pipeline.h"
#include "daemon/dataplane/buffers.h"

namespace flowsieve {

// Packets on their way through a worker. An mbuf's `port` is the index of the port that it came by.
struct Burst {
  std::size_t size = 0;
  std::array<rte_mbuf*, kMaxBurst> mbufs;
  std::array<Frame, kMaxBurst> frames;
  std::array<Outcome, kMaxBurst> outcomes;
};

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

// A replayed packet brings its own Frame, with the times and the link type of its capture.
inline constexpr std::uint16_t kReplayedFrameSize = RTE_ALIGN(sizeof(Frame), RTE_MBUF_PRIV_ALIGN);

inline Frame& replayed_frame(rte_mbuf* mbuf) {
  return *static_cast<Frame*>(rte_mbuf_to_priv(mbuf));
}

}  // namespace flowsieve
