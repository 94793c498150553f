// The cost of a first look at the flows of a table, beside the library that one would otherwise
// use.
//
//   verdict_bench MODEL TABLE              a Gaussian chain, beside svm_predict on the same stages
//   verdict_bench MODEL TABLE TRAINING     a match chain, beside OpenCV's forest on that table

#include <deque>
#include <numeric>

#include <opencv2/ml.hpp>

#include "bench/race.h"
#include "core/features/features.h"
#include "io/capture/inputs.h"
#include "models/chain/chain.h"
#include "models/chain/model_file.h"
#include "models/dataset/flow_table.h"
#include "models/training/gaussian_svm.h"

namespace flowsieve {
namespace {

constexpr std::size_t kTimedFlows = 20'000;

struct Flows {
  std::vector<Observation> observations;
  std::vector<int> labels;
};

Flows read_flows(const std::string& path, const Model& model, ClassNames& names) {
  Flows flows;
  TableNeeds needs = needs_of(model);
  needs.label = true;
  needs.later_looks.clear();
  FlowTableReader reader(path, needs, [&](const FlowRow& row) {
    if (obstacle(row.observation)) return;
    flows.observations.push_back(row.observation);
    flows.labels.push_back(
        static_cast<int>(names.add(row.label.empty() ? kUnknownName : row.label)));
  });
  Input{path}.read_text([&](std::string_view text) { reader.feed(text); });
  reader.finish();
  return flows;
}

// Spread evenly over the table.
Flows sample_of(const Flows& flows) {
  Flows sample;
  for (std::size_t i = 0; i < kTimedFlows; ++i) {
    sample.observations.push_back(flows.observations[i * flows.labels.size() / kTimedFlows]);
    sample.labels.push_back(flows.labels[i * flows.labels.size() / kTimedFlows]);
  }
  return sample;
}

// One stage as a LIBSVM model that predicts 1 where the stage fires.
class LibsvmStage {
 public:
  // It is given the flows' points ready-made.
  LibsvmStage(const Stage& stage, std::span<const Axis> axes, const Flows& flows)
      : flows_(points_of(flows, axes)),
        points_(points_of(*stage.gaussian, axes.size())),
        coefficients_(stage.gaussian->coefficients.begin(), stage.gaussian->coefficients.end()),
        rho_(double{stage.threshold} - stage.bias),
        counts_{static_cast<int>(coefficients_.size()), 0} {
    for (std::size_t i = 0; i < coefficients_.size(); ++i)
      vectors_.push_back(const_cast<svm_node*>(points_[i]));
    machine_ = {.param = gaussian_parameters(stage.gaussian->sigma, 1),
                .nr_class = 2,
                .l = counts_[0],
                .SV = vectors_.data(),
                .sv_coef = &coefficient_row_,
                .rho = &rho_,
                .label = labels_.data(),
                .nSV = counts_.data()};
  }

  bool fires(std::size_t flow) const { return svm_predict(&machine_, flows_[flow]) > 0; }

 private:
  static Matrix<float> points_of(const SupportVectors& vectors, std::size_t axes) {
    Matrix<float> points(axes);
    points.push_back(vectors.coordinates);
    return points;
  }

  static Matrix<float> points_of(const Flows& flows, std::span<const Axis> axes) {
    const Embedding embedding(axes, feature_names());
    Matrix<float> points(axes.size(), flows.labels.size());
    for (std::size_t i = 0; i < points.size(); ++i)
      embedding.embed(features_of(flows.observations[i]), points[i]);
    return points;
  }

  LibsvmPoints flows_;
  LibsvmPoints points_;
  std::vector<svm_node*> vectors_;
  std::vector<double> coefficients_;
  double* coefficient_row_ = coefficients_.data();
  double rho_;
  std::array<int, 2> labels_{1, -1};
  std::array<int, 2> counts_;
  svm_model machine_{};
};

// The peer skips the same stages as the chain.
Work libsvm_verdicts(const Model& model, const Flows& flows, ClassNames& names,
                     std::vector<int>& verdicts) {
  const auto stages = std::make_shared<std::deque<LibsvmStage>>();
  for (const Stage& stage : model.stages) {
    if (!stage.gaussian) throw std::runtime_error(stage.name + " is disabled");
    stages->emplace_back(stage, stage.gaussian->axes.value_or(model.axes), flows);
  }
  return [=, &model, &flows, &names, &verdicts] {
    for (std::size_t i = 0; i < verdicts.size(); ++i) {
      for (std::size_t at = 0; at < stages->size(); ++at) {
        const Stage& stage = model.stages[at];
        if (stage.protocol && stage.protocol != flows.observations[i].protocol) continue;
        if (!(*stages)[at].fires(i)) continue;
        verdicts[i] = static_cast<int>(names.add(stage.name));
        break;
      }
    }
    return verdicts.size();
  };
}

cv::Mat sizes_of(const Flows& flows, WindowSpec window) {
  cv::Mat sizes(static_cast<int>(flows.labels.size()), window.length, CV_32F);
  for (int row = 0; row < sizes.rows; ++row)
    std::copy_n(flows.observations[row].sizes.begin(), window.length, sizes.ptr<float>(row));
  return sizes;
}

Work forest_verdicts(const Flows& training, const Flows& flows, WindowSpec window,
                     std::vector<int>& verdicts) {
  cv::setNumThreads(0);
  const auto forest = cv::ml::RTrees::create();
  forest->setMaxDepth(25);  // the most that OpenCV allows
  forest->setMinSampleCount(1);
  forest->setTermCriteria({cv::TermCriteria::COUNT, 100, 0});
  forest->train(sizes_of(training, window), cv::ml::ROW_SAMPLE, cv::Mat(training.labels));
  return [forest, sizes = sizes_of(flows, window), &verdicts] {
    cv::Mat classes;
    forest->predict(sizes, classes);
    classes.convertTo(verdicts, CV_32S);
    return verdicts.size();
  };
}

double percent_equal(const std::vector<int>& a, const std::vector<int>& b) {
  return 100 *
         std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus{}, std::equal_to{}) /
         static_cast<double>(a.size());
}

void compare_verdicts(const std::vector<std::string>& arguments) {
  Model model = read_model(arguments[0]);
  std::erase_if(model.stages, [](const Stage& stage) { return stage.reads_rhythm(); });
  std::ranges::stable_partition(model.stages, [](const Stage& stage) { return !stage.turn; });
  ClassNames names;
  const Chain chain(model, names);
  const Flows flows = sample_of(read_flows(arguments[1], model, names));
  std::vector<int> ours(kTimedFlows);
  std::vector<int> theirs(kTimedFlows);
  const Work chain_verdicts = [&] {
    std::ranges::transform(flows.observations, ours.begin(), [&](const Observation& flow) {
      return static_cast<int>(chain.first_look(flow).verdict.class_id);
    });
    return ours.size();
  };
  if (model.kernel == Kernel::kGaussian) {
    race("svm_predict / Gaussian chain, a verdict", libsvm_verdicts(model, flows, names, theirs),
         chain_verdicts);
    fmt::print("  the same verdict for {:.2f}% of flows\n", percent_equal(theirs, ours));
  } else {
    race("OpenCV forest / match chain, a verdict",
         forest_verdicts(read_flows(arguments.at(2), model, names), flows, model.window, theirs),
         chain_verdicts);
    fmt::print("  right for {:.1f}% and {:.1f}% of flows\n", percent_equal(theirs, flows.labels),
               percent_equal(ours, flows.labels));
  }
}

}  // namespace
}  // namespace flowsieve

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: verdict_bench MODEL TABLE [TRAINING]");
  flowsieve::compare_verdicts({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "verdict_bench: %s\n", error.what());
  return 1;
}
