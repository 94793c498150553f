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

// The enabled stages of one look, made ready to run.
class LookChain {
 public:
  // `large` is the model's large-flow stage, or null.
  LookChain(const LookParts& look, const Stage* large, ClassNames& names);

  // The features are in the order of the look's.
  Finding run(std::span<const float> features, Protocol protocol, Look look) const;

 private:
  struct StageEntry {
    std::optional<ClassId> class_id;  // none for the large-flow stage
    std::optional<Protocol> protocol;
    bool waits;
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
  Finding run_stages(Protocol protocol, Look look, KernelSum kernel_sum) const;

  Kernel kernel_;
  std::vector<StageEntry> stages_;  // those that wait come last
  Embedding embedding_;
  std::vector<GaussianStage> gaussian_stages_;
  Tokenizer tokenizer_;
  TokenTable token_table_;
};

}  // namespace flowsieve
