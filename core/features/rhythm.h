// The numbers that a look at rhythm may read of a stretch of datagrams. None depends on where in a
// flow the stretch lies, nor on which end is the client, so they serve a flow joined midway too.
// Model files refer to them by name, so a name never changes its meaning.
#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "core/flow/observation.h"

namespace flowsieve {

// Places in a RhythmVector. The sender is the side with more bytes in the stretch, and an interval
// is the time in milliseconds between two datagrams of one side.
enum RhythmFeature : std::uint8_t {
  kMedianSize,
  kLargestSize,
  kSenderSize,      // its median
  kSenderInterval,  // its median
  kMeanGap,
  kLongestInterval,           // of the sender
  kFirstShare,                // the rest are shares, from 0 to 1
  kPacedShare = kFirstShare,  // of intervals that are as long as a frame of speech or video
  kPacedTimeShare,            // of the stretch's time that the sender spends in such intervals
  kSteadyShare,               // of the sender's intervals that are near their median
  kFullShare,                 // of datagrams that are large enough to be cut to the path's MTU
  kLargestShare,              // of datagrams that are large and have exactly the largest size
  kTinyShare,                 // of datagrams that are no larger than a bare acknowledgement
  kAlignedShare,              // of datagrams that are whole blocks of a cipher
  kReceiverShare,             // of datagrams that are not the sender's
  kRhythmFeatureCount,
};

using RhythmVector = std::array<float, kRhythmFeatureCount>;

// The stretch has from two to kStretch datagrams.
RhythmVector rhythm_of(std::span<const Datagram> stretch);

// In the order of a RhythmVector.
const std::vector<std::string>& rhythm_feature_names();

}  // namespace flowsieve
