#include "models/evaluation/row_classifier.h"

namespace flowsieve {
namespace {

// Any would do: a model with a stage tied to a protocol is only given rows that have one.
constexpr Protocol kAnyProtocol = Protocol::kTcp;

}  // namespace

Verdict RowClassifier::classify(const TableRow& row) const {
  std::vector<float> answers;
  answers.reserve(kMaxAxes);
  answer(*questions_, row.values, answers);
  return chain_.classify(answers, kAnyProtocol);
}

std::vector<Verdict> RowClassifier::classify(const Dataset& dataset,
                                             std::span<const Row> rows) const {
  if (dataset.texts) {
    const Dataset answers = answered(subset(dataset, rows), *questions_);
    return classify(answers, all_rows(answers));
  }
  const bool has_protocols = dataset.covers(dataset.protocols);
  std::vector<Verdict> verdicts;
  verdicts.reserve(rows.size());
  for (const Row row : rows) {
    const Protocol protocol = has_protocols ? dataset.protocols[row] : kAnyProtocol;
    verdicts.push_back(chain_.classify(dataset.features[row], protocol));
  }
  return verdicts;
}

}  // namespace flowsieve
