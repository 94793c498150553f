// What workers pass on for the audit and for a shadow model. It is plain data, copied out.
#pragma once

#include <atomic>
#include <optional>
#include <vector>

#include <boost/lockfree/spsc_queue.hpp>

#include "daemon/dataplane/reports.h"

namespace flowsieve {

// A flow at its verdict, in the window that the shadow model reads.
struct ShadowTrial {
  Observation observation;
  WindowSpec window;
  ClassId called{};  // by the active model
  ModelId model{};
};

enum class SampleKind : std::uint8_t { kPacket, kVerdict, kEnd };

// Something that happened to a sampled flow. One flow's samples come in order.
struct Sample {
  Flow flow;
  SampleKind kind = SampleKind::kPacket;
  std::optional<ShadowTrial> trial;  // of a verdict

  // Of a packet.
  Direction direction{};
  Link link{};
  std::uint32_t size = 0;  // of its bytes in the batch; 0 while nobody takes them
  std::uint32_t wire_length = 0;
  Time time;
  Instant clock;
};

struct SampleRequest {
  bool packets = false;  // no payload is copied without it
  bool trials = true;
};

struct SampleBatch {
  std::vector<Sample> samples;
  std::vector<std::uint8_t> bytes;  // the packets, one after another
  std::vector<ShadowTrial> trials;  // of all flows, sampled or not
};

// One worker's end of the audit and of a shadow model. It only copies. What finds its queue full is
// counted and left out, and each kind has its own queue, so that none crowds out another.
class Sampler {
 public:
  Sampler(WorkerCounters& counters, bool sampling);

  void use(std::optional<WindowSpec> shadow_window) { shadow_window_ = shadow_window; }

  void on_packet(const Flow& flow, const Frame& frame, Direction direction);
  void on_verdict(const Flow& flow, const Opening* opening) {
    if (flow.sampled || shadow_window_) [[unlikely]]
      pass_on_verdict(flow, opening);
  }
  void on_end(const Flow& flow) {
    if (flow.sampled && packets_wanted()) [[unlikely]]
      push({.flow = flow, .kind = SampleKind::kEnd});
  }

  // For one reader at a time. Appends a bounded amount, and says whether there is more.
  bool take(SampleBatch& batch, SampleRequest wanted);

 private:
  bool packets_wanted() const { return packets_wanted_.load(std::memory_order_relaxed); }
  void pass_on_verdict(const Flow& flow, const Opening* opening);
  void push(const Sample& sample) { counters_.samples_lost += !samples_.push(sample); }

  WorkerCounters& counters_;
  std::optional<WindowSpec> shadow_window_;
  std::atomic<bool> packets_wanted_ = false;
  boost::lockfree::spsc_queue<Sample> samples_;
  boost::lockfree::spsc_queue<std::uint8_t> bytes_;
  boost::lockfree::spsc_queue<ShadowTrial> trials_;
};

}  // namespace flowsieve
