#pragma once

#include <span>
#include <vector>

#include "models/chain/encoding.h"
#include "models/training/gaussian_svm.h"
#include "models/training/split.h"

namespace flowsieve {

// LIBSVM's one-against-one C-SVC, the published baseline. Labels outside `classes` form one more
// class, unknown. C and σ are chosen on the tuning flows.
class MultiClassSvm {
 public:
  MultiClassSvm(const Dataset& training, std::span<const ClassId> classes,
                std::span<const Axis> axes);

  std::vector<ClassId> classify(const Dataset& flows) const;

 private:
  Matrix<float> embed(const Dataset& flows) const;
  void fit(const Dataset& flows, const svm_parameter& parameters);
  ClassId class_of(ClassId label) const;

  std::vector<ClassId> classes_;
  Embedding embedding_;
  std::optional<LibsvmPoints> points_;
  LibsvmPoints::Machine machine_;
};

}  // namespace flowsieve
