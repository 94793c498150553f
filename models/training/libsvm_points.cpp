#include "models/training/libsvm_points.h"

#include <mutex>

#include "models/chain/kernel_sums.h"

namespace flowsieve {

LibsvmPoints::LibsvmPoints(const Matrix<float>& points)
    : nodes_(points.width() + 1, points.size()) {
  for (std::size_t point = 0; point < points.size(); ++point) {
    for (std::size_t axis = 0; axis < points.width(); ++axis) {
      nodes_[point][axis] = {static_cast<int>(axis + 1), points[point][axis]};
    }
    nodes_[point].back().index = -1;
  }
}

LibsvmPoints::Machine LibsvmPoints::train(std::vector<double> labels,
                                          const svm_parameter& parameters) {
  static std::once_flag silenced;
  std::call_once(silenced, [] { svm_set_print_string_function([](const char* /*text*/) {}); });
  std::vector<svm_node*> rows(nodes_.size());
  for (std::size_t point = 0; point < rows.size(); ++point) rows[point] = nodes_[point].data();
  const svm_problem problem{static_cast<int>(rows.size()), labels.data(), rows.data()};
  return Machine(svm_train(&problem, &parameters));
}

svm_parameter gaussian_parameters(double sigma, double cost) {
  return {.svm_type = C_SVC,
          .kernel_type = RBF,
          .gamma = gamma_of(static_cast<float>(sigma)),
          .cache_size = 200,
          .eps = 1e-3,
          .C = cost,
          .shrinking = 1};
}

}  // namespace flowsieve
