#include "models/baselines/fitters.h"

#include <opencv2/ml.hpp>

namespace flowsieve {
namespace {

namespace ml = cv::ml;

// Shares the points' memory, which OpenCV only reads.
cv::Mat view_of(const Matrix<float>& points) {
  return {static_cast<int>(points.size()), static_cast<int>(points.width()), CV_32F,
          const_cast<float*>(points[0].data())};
}

cv::Ptr<ml::TrainData> train_data(const TrainingSet& set, const std::vector<int>& labels) {
  return ml::TrainData::create(view_of(set.points).clone(), ml::ROW_SAMPLE, cv::Mat(labels, true));
}

cv::Mat outputs_of(const ml::StatModel& model, const Matrix<float>& points, int flags = 0) {
  cv::Mat outputs;
  model.predict(view_of(points), outputs, flags);
  return outputs;
}

Predictor trained(const cv::Ptr<ml::StatModel>& model, const TrainingSet& set) {
  model->train(train_data(set, set.labels));
  return [model](const Matrix<float>& points) {
    std::vector<int> labels;
    outputs_of(*model, points).convertTo(labels, CV_32S);
    return labels;
  };
}

std::vector<int> best_in_each_row(const cv::Mat& scores) {
  std::vector<int> labels(scores.rows);
  for (int row = 0; row < scores.rows; ++row) {
    labels[row] = argmax(std::span(scores.ptr<float>(row), scores.cols));
  }
  return labels;
}

cv::TermCriteria steps(int count) { return {cv::TermCriteria::COUNT, count, 0}; }

void shape_trees(ml::DTrees& trees, int depth) {
  trees.setMaxDepth(depth);
  trees.setMinSampleCount(1);
  trees.setCVFolds(0);  // pruning is not implemented
}

constexpr int kDeepest = 25;  // that OpenCV allows

Predictor fit_tree(const TrainingSet& set) {
  const auto tree = ml::DTrees::create();
  shape_trees(*tree, kDeepest);
  return trained(tree, set);
}

Predictor fit_forest(const TrainingSet& set) {
  const auto forest = ml::RTrees::create();
  shape_trees(*forest, kDeepest);
  forest->setTermCriteria(steps(100));
  return trained(forest, set);
}

Predictor fit_neighbours(const TrainingSet& set) {
  const auto neighbours = ml::KNearest::create();
  neighbours->setDefaultK(static_cast<int>(std::min<std::size_t>(5, set.labels.size())));
  return trained(neighbours, set);
}

// OpenCV boosts two classes only, so each class is set against the rest.
Predictor fit_adaboost(const TrainingSet& set) {
  std::vector<cv::Ptr<ml::Boost>> boosters;
  for (std::size_t label = set.classes == 2 ? 1 : 0; label < set.classes; ++label) {
    std::vector<int> belongs(set.labels.size());
    std::ranges::transform(set.labels, belongs.begin(),
                           [&](std::size_t other) { return other == label; });
    const auto& booster = boosters.emplace_back(ml::Boost::create());
    shape_trees(*booster, 2);
    booster->setBoostType(ml::Boost::REAL);
    booster->setWeakCount(50);
    booster->setWeightTrimRate(0);
    booster->train(train_data(set, belongs));
  }
  return [boosters](const Matrix<float>& points) {
    std::vector<cv::Mat> columns;
    columns.reserve(boosters.size());
    for (const auto& booster : boosters) {
      columns.push_back(outputs_of(*booster, points, ml::DTrees::PREDICT_SUM));
    }
    if (columns.size() == 1) columns.insert(columns.begin(), -columns.front());
    cv::Mat scores;
    cv::hconcat(columns, scores);
    return best_in_each_row(scores);
  };
}

Predictor fit_perceptron(const TrainingSet& set) {
  constexpr int kHiddenUnits = 64;
  constexpr std::size_t kUpdates = 400'000;
  const cv::Mat points = view_of(set.points);
  cv::Mat targets = cv::Mat::zeros(points.rows, static_cast<int>(set.classes), CV_32F);
  for (int row = 0; row < points.rows; ++row) targets.at<float>(row, set.labels[row]) = 1;
  const auto network = ml::ANN_MLP::create();
  network->setLayerSizes(std::vector{points.cols, kHiddenUnits, targets.cols});
  network->setActivationFunction(ml::ANN_MLP::SIGMOID_SYM);
  network->setTrainMethod(ml::ANN_MLP::BACKPROP, 0.01, 0.5);
  network->setTermCriteria(
      steps(static_cast<int>(std::clamp<std::size_t>(kUpdates / set.labels.size(), 1, 200))));
  network->train(ml::TrainData::create(points, ml::ROW_SAMPLE, targets),
                 ml::ANN_MLP::NO_INPUT_SCALE | ml::ANN_MLP::NO_OUTPUT_SCALE);
  return [network](const Matrix<float>& others) {
    return best_in_each_row(outputs_of(*network, others));
  };
}

Predictor fit_k_means(const TrainingSet& set) {
  constexpr int kAttempts = 3;
  Matrix<float> centres(set.points.width(), set.clusters());
  cv::Mat clusters;
  cv::kmeans(view_of(set.points), static_cast<int>(centres.size()), clusters, steps(100), kAttempts,
             cv::KMEANS_PP_CENTERS, view_of(centres));
  return nearest_centre(std::move(centres));
}

Predictor fit_gaussian_mixture(const TrainingSet& set) {
  const auto mixture = ml::EM::create();
  mixture->setClustersNumber(static_cast<int>(set.clusters()));
  mixture->setCovarianceMatrixType(ml::EM::COV_MAT_DIAGONAL);
  mixture->setTermCriteria({cv::TermCriteria::COUNT + cv::TermCriteria::EPS, 50, 1e-4});
  if (!mixture->trainEM(view_of(set.points))) throw std::runtime_error("it did not converge");
  return point_by_point([mixture](std::span<const float> point) {
    const cv::Mat row(1, static_cast<int>(point.size()), CV_32F, const_cast<float*>(point.data()));
    return static_cast<int>(mixture->predict2(row, cv::noArray())[1]);
  });
}

// Each runs on its caller's thread alone, whose generator it draws from.
template <Fitter kFit>
Predictor seeded(const TrainingSet& set) {
  [[maybe_unused]] static const bool serial = (cv::setNumThreads(0), true);
  cv::theRNG() = cv::RNG(set.seed);
  try {
    return kFit(set);
  } catch (const cv::Exception& error) {
    throw std::runtime_error("OpenCV cannot fit it: " + error.err);
  }
}

}  // namespace

extern "C" const OpenCvFitters flowsieve_opencv_fitters{
    seeded<fit_tree>,       seeded<fit_forest>,  seeded<fit_neighbours>,      seeded<fit_adaboost>,
    seeded<fit_perceptron>, seeded<fit_k_means>, seeded<fit_gaussian_mixture>};

}  // namespace flowsieve
