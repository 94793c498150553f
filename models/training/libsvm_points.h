#pragma once

#include <memory>
#include <vector>

#include <libsvm/svm.h>

#include "models/dataset/matrix.h"

namespace flowsieve {

// Points in LIBSVM's form. They must outlive any model that is trained on them.
class LibsvmPoints {
 public:
  struct FreeModel {
    void operator()(svm_model* model) const { svm_free_and_destroy_model(&model); }
  };
  using Machine = std::unique_ptr<svm_model, FreeModel>;

  explicit LibsvmPoints(const Matrix<float>& points);

  const svm_node* operator[](std::size_t point) const { return nodes_[point].data(); }

  Machine train(std::vector<double> labels, const svm_parameter& parameters);

 private:
  Matrix<svm_node> nodes_;
};

// For a C-SVC with a Gaussian kernel.
svm_parameter gaussian_parameters(double sigma, double cost);

}  // namespace flowsieve
