#include "models/evaluation/row_classifier.h"

namespace flowsieve {

Verdict RowClassifier::classify(const TableRow& row) const {
  std::vector<float> answers;
  answers.reserve(kMaxAxes);
  answer(*questions_, row.values, answers);
  return chain_.classify(answers);
}

std::vector<Verdict> RowClassifier::classify(const Dataset& dataset,
                                             std::span<const Row> rows) const {
  if (dataset.texts) {
    const Dataset answers = answered(subset(dataset, rows), *questions_);
    return classify(answers, all_rows(answers));
  }
  std::vector<Verdict> verdicts;
  verdicts.reserve(rows.size());
  for (const Row row : rows) {
    verdicts.push_back(dataset.of_flows() ? judge(dataset.trace(row), chain_)
                                          : chain_.classify(dataset.features[row]));
  }
  return verdicts;
}

}  // namespace flowsieve
