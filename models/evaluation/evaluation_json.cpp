#include <nlohmann/json.hpp>

#include "models/evaluation/evaluation_output.h"

namespace flowsieve {
namespace {

using Json = nlohmann::ordered_json;

void add_measure(Json& object, const std::string& key, double value, Interval interval) {
  object[key] = value;
  object[key + "_interval"] = {interval.low, interval.high};
}

void add_rate(Json& object, const std::string& key, Count count) {
  add_measure(object, key, count.rate(), interval_of(count));
  if (count.trials == 0) object[key] = nullptr;
}

Json class_json(const Evaluation& evaluation, const Tally& tally, ClassId label) {
  const Confusion& confusion = tally.classes;
  Json object{{"name", evaluation.names.name(label)},
              {"flows", confusion.recall(label).trials},
              {"called", confusion.precision(label).trials}};
  add_rate(object, "precision", confusion.precision(label));
  add_rate(object, "recall", confusion.recall(label));
  add_measure(object, "f1", confusion.f1(label), f1_interval(confusion, label));
  add_rate(object, "far", confusion.errors({Rate::kFar, label}));
  add_rate(object, "fdr", confusion.errors({Rate::kFdr, label}));
  if (evaluation.overall.bytes.flows() > 0) {
    // Bytes are far from independent, so these have no interval.
    const auto share = [](Count count) { return count.trials == 0 ? Json() : Json(count.rate()); };
    object["bytes"] = tally.bytes.recall(label).trials;
    object["byte_precision"] = share(tally.bytes.precision(label));
    object["byte_recall"] = share(tally.bytes.recall(label));
  }
  return object;
}

Json limit_json(const CheckedLimit& checked, const Tally& tally) {
  const Limit& limit = checked.limit;
  const Count errors = checked.errors(tally);
  Json object{{"rate", kRates[index_of(limit.rate)].name}, {"class", limit.called}};
  if (limit.truly) object["true_class"] = *limit.truly;
  object["limit"] = limit.at_most;
  object["flows"] = errors.trials;
  object["errors"] = errors.events;
  add_rate(object, "seen", errors);
  object["standing"] = name_of(checked.standing(tally));
  return object;
}

void add_tally(Json& object, const Evaluation& evaluation, const Tally& tally) {
  object["flows"] = tally.classes.flows();
  add_rate(object, "accuracy", tally.classes.accuracy(evaluation.classes));
  object["macro_f1"] = tally.classes.macro_f1(evaluation.classes);
  object["mean_recall"] = tally.classes.mean_recall(evaluation.classes);
  for (const ClassId label : evaluation.classes) {
    object["classes"].push_back(class_json(evaluation, tally, label));
  }
  object["limits"] = Json::array();
  for (const CheckedLimit& limit : evaluation.limits)
    object["limits"].push_back(limit_json(limit, tally));
}

// By true class, and then by the class called. Cells of zero are left out.
nlohmann::json confusion_json(const Evaluation& evaluation) {
  nlohmann::json matrix;
  const std::vector<ClassId> calls = evaluation.calls();
  for (const ClassId truly : evaluation.labels) {
    for (const ClassId called : calls) {
      const std::uint64_t flows = evaluation.overall.classes.count(truly, called);
      if (flows > 0) matrix[evaluation.names.name(truly)][evaluation.names.name(called)] = flows;
    }
  }
  return matrix;
}

}  // namespace

std::string evaluation_json(const Evaluation& evaluation) {
  Json document{{"model", evaluation.model_id}};
  add_tally(document, evaluation, evaluation.overall);
  if (const Confusion& sizes = evaluation.overall.sizes; sizes.flows() > 0) {
    Json large{{"flows", sizes.recall(kLarge).trials},
               {"bytes_caught", evaluation.large_bytes.rate()}};
    add_rate(large, "precision", sizes.precision(kLarge));
    add_rate(large, "recall", sizes.recall(kLarge));
    document["large_flows"] = large;
  }
  document["confusion"] = confusion_json(evaluation);
  for (const Period& period : evaluation.periods) {
    Json object{{"start", evaluation.name_of(period)}};
    add_tally(object, evaluation, period.tally);
    document["periods"].push_back(std::move(object));
  }
  return document.dump(1) + '\n';
}

}  // namespace flowsieve
