// Trains every method on the same rows, scores each on the same others, and words the outcome.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "models/baselines/methods.h"
#include "models/evaluation/evaluation.h"

namespace flowsieve {

struct MethodResult {
  std::string name;
  Evaluation evaluation;
  std::size_t training_rows = 0;
  double training_seconds = 0;  // of CPU time
  double prediction_seconds = 0;
  std::string note;
  std::string failure;  // why it is left out, if it is

  double accuracy() const { return evaluation.overall.classes.accuracy(evaluation.classes).rate(); }
  double macro_f1() const { return evaluation.overall.classes.macro_f1(evaluation.classes); }
};

struct Comparison {
  Noun noun;
  std::string split;  // in words: where the test rows come from
  std::size_t training_rows = 0;
  std::size_t test_rows = 0;
  std::vector<MethodResult> results;
};

// `on_start` is called by one thread at a time.
std::vector<MethodResult> run_methods(
    const ComparisonSetup& setup, const std::vector<Method>& methods,
    const std::function<void(double share_done, std::string_view method)>& on_start);

std::string comparison_text(const Comparison& comparison);
std::string comparison_json(const Comparison& comparison);
std::string comparison_html(const Comparison& comparison);

}  // namespace flowsieve
