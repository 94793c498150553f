#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "core/pipeline/pipeline.h"
#include "io/capture/inputs.h"

namespace flowsieve {

// Knows the true class of flows.
class Labeller {
 public:
  virtual ~Labeller() = default;

  // Called for each tracked frame, before the pipeline sees the next.
  virtual void see(const Frame& frame, const Outcome& outcome, const Input& origin) = 0;

  // Whether more frames of a flow that it has seen would change nothing.
  virtual bool settled(FlowSlot /*slot*/) const { return false; }

  // Called once for a flow, at its end or sooner; its slot is then free for another. Empty where
  // there is no label.
  virtual std::string take_label(FlowSlot slot, const Flow& flow) = 0;
};

// By libndpi: the outermost protocol in lower case, or `unknown` where inspection finds none.
std::unique_ptr<Labeller> dpi_labeller();

// The classes for which libndpi has a dissector. It never names an app that only runs over these.
std::set<std::string> dpi_classes();

// By the name of the folder that holds the capture in which the flow begins.
std::unique_ptr<Labeller> folder_labeller();

// By a table with the columns `community_id` and `label`.
std::unique_ptr<Labeller> file_labeller(const std::string& path);

// The file that a value of --label names, or empty.
std::string label_file(const std::string& source);

// For the value of --label: `dpi`, `folder`, a file, or empty for none.
std::unique_ptr<Labeller> make_labeller(const std::string& source);

}  // namespace flowsieve
