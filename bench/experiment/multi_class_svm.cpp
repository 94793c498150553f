#include "bench/experiment/multi_class_svm.h"

#include <algorithm>

namespace flowsieve {

MultiClassSvm::MultiClassSvm(const Dataset& training, std::span<const ClassId> classes,
                             std::span<const Axis> axes)
    : classes_(classes.begin(), classes.end()), embedding_(axes, training.columns) {
  const Split split = split_rows(training, {});
  const Dataset fitting = subset(training, split.fitting);
  const Dataset tuning = subset(training, split.tuning);
  svm_parameter best{};
  std::size_t most_right = 0;
  for (const double sigma : {2.4, 1.2, 0.6, 0.3, 0.15}) {
    for (const double cost : {1, 10, 100}) {
      fit(fitting, gaussian_parameters(sigma, cost));
      const std::vector<ClassId> calls = classify(tuning);
      std::size_t right = 0;
      for (Row row = 0; row < tuning.size(); ++row)
        right += calls[row] == class_of(tuning.labels[row]);
      if (right < most_right) continue;
      most_right = right;
      best = machine_->param;
    }
  }
  fit(training, best);
}

std::vector<ClassId> MultiClassSvm::classify(const Dataset& flows) const {
  const LibsvmPoints points(embed(flows));
  std::vector<ClassId> calls(flows.size());
  for (Row row = 0; row < flows.size(); ++row) {
    calls[row] = static_cast<ClassId>(static_cast<int>(svm_predict(machine_.get(), points[row])));
  }
  return calls;
}

Matrix<float> MultiClassSvm::embed(const Dataset& flows) const {
  Matrix<float> points(embedding_.size(), flows.size());
  for (Row row = 0; row < flows.size(); ++row) embedding_.embed(flows.features[row], points[row]);
  return points;
}

void MultiClassSvm::fit(const Dataset& flows, const svm_parameter& parameters) {
  std::vector<double> labels(flows.size());
  std::ranges::transform(flows.labels, labels.begin(), [&](ClassId label) {
    return static_cast<double>(index_of(class_of(label)));
  });
  machine_ = points_.emplace(embed(flows)).train(labels, parameters);
}

ClassId MultiClassSvm::class_of(ClassId label) const {
  return std::ranges::count(classes_, label) > 0 ? label : ClassId::kUnknown;
}

}  // namespace flowsieve
