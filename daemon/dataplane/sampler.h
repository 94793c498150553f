// What workers pass on for the audit and for a shadow model. It is plain data, copied out.
#pragma once

#include <atomic>
#include <vector>

#include <boost/lockfree/spsc_queue.hpp>

#include "daemon/dataplane/reports.h"

namespace flowsieve {

// A flow that has its verdict, with all that the shadow model reads of it.
struct ShadowTrial {
  Opening opening;
  LastLooks looks;  // that it was recorded for
  Verdict verdict;  // of the active model
  ModelId model{};
};

enum class SampleKind : std::uint8_t { kPacket, kVerdict, kTrial, kNoTrial, kEnd };

// Something that happened to a sampled flow. One flow's samples come in order.
struct Sample {
  Flow flow;
  SampleKind kind = SampleKind::kPacket;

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
  std::vector<std::uint8_t> bytes;          // the packets, one after another
  std::vector<ShadowTrial> trials;          // of all flows, sampled or not
  std::vector<ShadowTrial> sampled_trials;  // one for each sample of the kind kTrial, in order
};

// One worker's end of the audit and of a shadow model. It only copies. What finds its queue full is
// counted and left out, and each kind has its own queue, so that none crowds out another.
class Sampler {
 public:
  Sampler(WorkerCounters& counters, bool sampling);

  void use(LastLooks shadow_looks) { shadow_looks_ = shadow_looks; }

  void on_packet(const Flow& flow, const Frame& frame, Direction direction);
  void on_verdict(const Flow& flow) {
    if (flow.sampled) [[unlikely]]
      push({.flow = flow, .kind = SampleKind::kVerdict});
  }
  void on_trial(const Flow& flow, const Opening* opening);
  void on_end(const Flow& flow) {
    if (flow.sampled && packets_wanted()) [[unlikely]]
      push({.flow = flow, .kind = SampleKind::kEnd});
  }

  // For one reader at a time. Appends a bounded amount, and says whether there is more.
  bool take(SampleBatch& batch, SampleRequest wanted);

 private:
  bool packets_wanted() const { return packets_wanted_.load(std::memory_order_relaxed); }
  void push(const Sample& sample) { counters_.samples_lost += !samples_.push(sample); }

  WorkerCounters& counters_;
  LastLooks shadow_looks_;
  std::atomic<bool> packets_wanted_ = false;
  boost::lockfree::spsc_queue<Sample> samples_;
  boost::lockfree::spsc_queue<std::uint8_t> bytes_;
  boost::lockfree::spsc_queue<ShadowTrial> trials_;
  boost::lockfree::spsc_queue<ShadowTrial> sampled_trials_;
};

}  // namespace flowsieve
