// The model file's keys, listed once for the reader and the writer. `io(key, member)` moves one.
#pragma once

#include "models/chain/model.h"

namespace flowsieve {

inline constexpr std::array kProtocolNames{
    Named{Protocol::kTcp, "TCP", ""},
    Named{Protocol::kUdp, "UDP", ""},
};

constexpr const auto& names_for(Protocol /*tag*/) { return kProtocolNames; }
constexpr const auto& names_for(WindowKind /*tag*/) { return kWindowKinds; }
constexpr const auto& names_for(Kernel /*tag*/) { return kKernels; }
constexpr const auto& names_for(Loss /*tag*/) { return kLosses; }
constexpr const auto& names_for(Scaling /*tag*/) { return kScalings; }
constexpr const auto& names_for(Rate /*tag*/) { return kRates; }
constexpr const auto& names_for(Rule /*tag*/) { return kRules; }
constexpr const auto& names_for(SplitKind /*tag*/) { return kSplitKinds; }

template <typename T, typename Record>
concept MaybeConst = std::same_as<std::remove_const_t<T>, Record>;

void fields(auto& io, MaybeConst<WindowSpec> auto& window) {
  io("kind", window.kind);
  io("length", window.length);
}

void fields(auto& io, MaybeConst<ColumnQuestions> auto& asked) {
  io("column", asked.column);
  io("takes_text", asked.takes_text);
  io("usual", asked.usual);
  io("over", asked.over);
  io("is", asked.is);
}

void fields(auto& io, MaybeConst<Axis> auto& axis) {
  io("feature", axis.feature);
  io("scaling", axis.scaling);
  io("period", axis.period);
  io("factor", axis.factor);
}

void fields(auto& io, MaybeConst<Term> auto& term) {
  io("feature", term.feature);
  io("shift", term.shift);
}

void fields(auto& io, MaybeConst<SupportVectors> auto& vectors) {
  io("axes", vectors.axes);
  io("sigma", vectors.sigma);
  io("nu_positive", vectors.nu_positive);
  io("nu_negative", vectors.nu_negative);
  io("coefficients", vectors.coefficients);
  io("coordinates", vectors.coordinates);
}

void fields(auto& io, MaybeConst<TokenWeights> auto& weights) {
  io("cost_positive", weights.cost_positive);
  io("cost_negative", weights.cost_negative);
  io("tokens", weights.tokens);
  io("weights", weights.weights);
}

void fields(auto& io, MaybeConst<Stage> auto& stage) {
  io("class", stage.name);
  io("enabled", stage.enabled);
  io("proto", stage.protocol);
  io("training_flows", stage.training_flows);
  io("full_window_share", stage.full_window_share);
  io("bias", stage.bias);
  io("threshold", stage.threshold);
  io("gaussian", stage.gaussian);
  io("match", stage.match);
}

void fields(auto& io, MaybeConst<LargeFlowStage> auto& large) {
  io("over_bytes", large.over_bytes);
  io("stage", large.stage);
}

void fields(auto& io, MaybeConst<Evidence> auto& evidence) {
  io("rate", evidence.limit.rate);
  io("class", evidence.limit.called);
  io("true_class", evidence.limit.truly);
  io("limit", evidence.limit.at_most);
  io("flows", evidence.flows);
  io("errors", evidence.errors);
  io("seen", evidence.seen);
  io("burst_factor", evidence.burst_factor);
  io("bound", evidence.bound);
  io("drift_margin", evidence.drift_margin);
}

void fields(auto& io, MaybeConst<LabelCount> auto& count) {
  io("label", count.label);
  io("flows", count.flows);
}

void fields(auto& io, MaybeConst<Certificate> auto& certificate) {
  io("rule", certificate.rule);
  io("confidence", certificate.confidence);
  io("split", certificate.split);
  io("mix", certificate.mix);
  io("limits", certificate.limits);
  io("full_windows", certificate.full_windows);
  io("large_flows", certificate.large_flows);
}

void fields(auto& io, MaybeConst<ScoreCounts> auto& counts) {
  io("class", counts.name);
  io("flows", counts.flows);
}

void fields(auto& io, MaybeConst<Baseline> auto& baseline) {
  io("bin_width", baseline.bin_width);
  io("bins", baseline.bins);
  io("classes", baseline.classes);
}

void fields(auto& io, MaybeConst<Model> auto& model) {
  io("table", model.table);
  if (!model.table) io("window", model.window);
  io("kernel", model.kernel);
  io("loss", model.loss);
  io("seed", model.seed);
  io("training_flows", model.training_flows);
  io("axes", model.axes);
  io("patterns", model.patterns);
  io("certificate", model.certificate);
  io("baseline", model.baseline);
  io("large_flows", model.large_flows);
  io("stages", model.stages);
}

}  // namespace flowsieve
