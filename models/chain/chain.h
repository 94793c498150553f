#pragma once

#include <optional>
#include <span>
#include <vector>

#include "models/chain/look_chain.h"

namespace flowsieve {

// A model made ready to run: the first stage that fires at any look names the flow. It keeps no
// reference to the model or the names.
class Chain final : public Classifier {
 public:
  Chain(const Model& model, ClassNames& names);

  // These are not for a model of a table.
  WindowSpec window() const override { return window_; }
  std::span<const Look> later_looks() const override { return later_looks_; }
  Finding first_look(const Observation& window) const override;
  std::optional<Verdict> later_look(Look look, const Trace& trace) const override;

  // For the answers to the questions of a table's model.
  Verdict classify(std::span<const float> answers) const;

 private:
  WindowSpec window_;
  std::vector<Look> later_looks_;
  std::vector<LookChain> windows_;  // the first look's, and then the later ones'
  std::optional<LookChain> rhythm_;
};

}  // namespace flowsieve
