#include "models/baselines/comparison.h"

#include <algorithm>
#include <cmath>
#include <ctime>
#include <mutex>
#include <utility>

#include "io/system/parallel.h"
#include "models/training/split.h"

namespace flowsieve {
namespace {

// CPU time, which does not depend on what else the machine is doing.
class Stopwatch {
 public:
  explicit Stopwatch(clockid_t clock) : clock_(clock) { lap(); }

  double lap() {
    timespec now{};
    clock_gettime(clock_, &now);
    const double seconds = static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
    return seconds - std::exchange(last_, seconds);
  }

 private:
  clockid_t clock_;
  double last_ = 0;
};

// To two digits, since people will read it.
std::size_t sample_size(double most_rows, std::size_t rows) {
  constexpr double kLeast = 500;
  if (most_rows >= static_cast<double>(rows)) return rows;
  most_rows = std::max(most_rows, kLeast);
  const double unit = std::pow(10, std::floor(std::log10(most_rows)) - 1);
  return static_cast<std::size_t>(std::floor(most_rows / unit) * unit);
}

// With the classes that the methods are scored on, and nothing counted yet.
Evaluation blank_evaluation(const ComparisonSetup& setup) {
  const Dataset& dataset = setup.dataset;
  Evaluation evaluation{.noun = noun_for(dataset.texts.has_value()), .names = dataset.names};
  std::map<std::string_view, ClassId> by_name;
  for (const Rows* rows : {&setup.training, &setup.test}) {
    for (const Row row : *rows) {
      const ClassId label = setup.class_of(row);
      if (label != ClassId::kUnknown) by_name.emplace(dataset.names.name(label), label);
    }
  }
  for (const auto& [name, label] : by_name) evaluation.classes.push_back(label);
  for (std::size_t id = 0; id < dataset.names.size(); ++id) {
    evaluation.labels.push_back(static_cast<ClassId>(id));
  }
  return evaluation;
}

void run_method(const ComparisonSetup& setup, const Method& method, MethodResult& result) {
  const Rows rows =
      stratified_sample(setup.dataset, setup.training,
                        sample_size(method.most_rows, setup.training.size()), setup.options.seed);
  result.training_rows = rows.size();
  Stopwatch stopwatch(method.uses_all_cores ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID);
  const TrainedMethod trained = method.train(rows);
  result.training_seconds = stopwatch.lap();
  const std::vector<ClassId> calls = trained.classify_test();
  result.prediction_seconds = stopwatch.lap() + trained.earlier_seconds;
  result.note = trained.note;

  Evaluation& evaluation = result.evaluation;
  for (std::size_t index = 0; index < calls.size(); ++index) {
    // The true label, not its class: a limit may name any label.
    evaluation.overall.classes.add(setup.dataset.labels[setup.test[index]], calls[index]);
  }
  if (trained.model && trained.model->certificate) {
    evaluation.limits = limits_of(*trained.model->certificate, evaluation.names);
  }
}

}  // namespace

std::vector<MethodResult> run_methods(
    const ComparisonSetup& setup, const std::vector<Method>& methods,
    const std::function<void(double share_done, std::string_view method)>& on_start) {
  std::vector<MethodResult> results(methods.size(), {.evaluation = blank_evaluation(setup)});
  std::mutex reporting;
  double started = 0;
  const auto run = [&](std::size_t index) {
    results[index].name = methods[index].name;
    {
      const std::scoped_lock lock(reporting);
      on_start(started++ / static_cast<double>(methods.size()), methods[index].name);
    }
    try {
      run_method(setup, methods[index], results[index]);
    } catch (const std::runtime_error& error) {
      results[index].failure = error.what();
    }
  };
  parallel_for(methods.size(), [&](std::size_t index) {
    if (!methods[index].uses_all_cores) run(index);
  });
  for (std::size_t index = 0; index < methods.size(); ++index) {
    if (methods[index].uses_all_cores) run(index);
  }
  return results;
}

}  // namespace flowsieve
