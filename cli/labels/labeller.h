#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "core/pipeline/pipeline.h"
#include "io/capture/inputs.h"

namespace flowsieve {

// Flows that got no label because their payload was not all there, or could not be read.
struct LabelLosses {
  std::uint64_t flows = 0;           // all that have ended, labelled or not
  std::uint64_t cut = 0;             // by a snap length
  std::uint64_t incomplete = 0;      // in later fragments, or in packets that were missed
  std::uint64_t possible_calls = 0;  // that show no RTP

  // For a warning. Empty if there are none.
  std::string describe() const;
};

// Knows the true class of flows.
class Labeller {
 public:
  virtual ~Labeller() = default;

  // Called for each tracked frame, before the pipeline sees the next.
  virtual void see(const Frame& frame, const Outcome& outcome, const Input& origin) = 0;

  // The label of a flow that it has seen, once more frames would not change it. Empty until then.
  virtual std::string_view settled_label(FlowSlot /*slot*/) const { return {}; }

  // Called once for a flow, at its end; its slot is then free for another. Empty where
  // there is no label.
  virtual std::string take_label(FlowSlot slot, const Flow& flow) = 0;

  virtual LabelLosses losses() const { return {}; }
};

// By libndpi: the outermost protocol in lower case, or `unknown` where inspection finds none. A
// flow gets no label if payload that was not captured might have changed it. The media of a call
// is `rtp` in any wrapping, and a flow that may hide some gets no label. With `sampled`, it settles
// within the packets that the daemon samples of a flow.
std::unique_ptr<Labeller> dpi_labeller(bool sampled = false);

// The classes for which libndpi has a dissector. It never names an app that only runs over these.
std::set<std::string> dpi_classes();

// The file that a value of --label names, or empty.
std::string label_file(const std::string& source);

// For the value of --label: `dpi`, `folder`, a file, or empty for none.
std::unique_ptr<Labeller> make_labeller(const std::string& source);

}  // namespace flowsieve
