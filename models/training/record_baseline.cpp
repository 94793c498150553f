#include "models/training/record_baseline.h"

#include "models/chain/chain.h"

namespace flowsieve {
namespace {

// More would sharpen nothing that an alarm can use.
constexpr std::size_t kMostBaselineFlows = 50'000;

}  // namespace

Baseline record_baseline(const Model& model, const Dataset& dataset, std::span<const Row> rows) {
  ClassNames names;
  const Chain chain(model, names);
  Baseline baseline;
  for (std::size_t id = 0; id < names.size(); ++id) {
    baseline.classes.push_back(
        {names.name(static_cast<ClassId>(id)), std::vector<std::uint64_t>(baseline.bins)});
  }
  const bool has_protocols = dataset.covers(dataset.protocols);
  const std::size_t step = 1 + rows.size() / kMostBaselineFlows;
  for (std::size_t at = 0; at < rows.size(); at += step) {
    const Row row = rows[at];
    const Verdict verdict = chain.classify(dataset.features[row],
                                           has_protocols ? dataset.protocols[row] : Protocol::kTcp);
    ++baseline.classes[index_of(verdict.class_id)].flows[baseline.bin_of(verdict.score)];
  }
  return baseline;
}

}  // namespace flowsieve
