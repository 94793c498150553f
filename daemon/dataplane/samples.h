// What workers pass on for the audit and for a shadow model. Plain data, copied out.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/flow/flow.h"
#include "core/packet/frame.h"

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

struct Wanted {
  bool packets = false;  // no payload is copied without it
  bool trials = true;
};

struct SampleBatch {
  std::vector<Sample> samples;
  std::vector<std::uint8_t> bytes;  // the packets, one after another
  std::vector<ShadowTrial> trials;  // of all flows, sampled or not
};

}  // namespace flowsieve
