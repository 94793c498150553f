#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/flow/verdict.h"
#include "models/chain/class_names.h"
#include "models/chain/encoding.h"
#include "models/chain/kernel_sums.h"
#include "models/chain/model.h"

namespace flowsieve {

// A model made ready to run: the first stage that fires names the flow. It keeps no reference to
// the model or the names.
class Chain final : public Classifier {
 public:
  Chain(const Model& model, ClassNames& names);

  WindowSpec window() const override { return window_; }

  // Not for a model of a table.
  Verdict classify(const Observation& observation) const override;

  // The same, for features in the order of feature_names(), or for a table's answers.
  Verdict classify(std::span<const float> features, Protocol protocol) const;

 private:
  struct StageEntry {
    std::optional<ClassId> class_id;  // none for the large-flow stage
    std::optional<Protocol> protocol;
    float bias;
    float threshold;
  };

  // A stage's view of the point that all stages share.
  class GaussianStage {
   public:
    GaussianStage(const SupportVectors& vectors, std::span<const Axis> axes,
                  std::span<const Axis> shared_axes);

    float at(std::span<const float> shared_point) const;

   private:
    struct Source {
      std::uint32_t shared_axis;
      float factor;
    };

    std::vector<Source> sources_;
    GaussianSum sum_;
  };

  template <typename KernelSum>
  Verdict run(Protocol protocol, KernelSum kernel_sum) const;

  WindowSpec window_;
  Kernel kernel_;
  std::vector<StageEntry> stages_;
  Embedding embedding_;
  std::vector<GaussianStage> gaussian_stages_;
  Tokenizer tokenizer_;
  TokenTable token_table_;
};

}  // namespace flowsieve
