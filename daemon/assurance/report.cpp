#include "daemon/assurance/report.h"

#include <nlohmann/json.hpp>

#include "daemon/control/exposition.h"

namespace flowsieve {
namespace {

using ReportJson = nlohmann::ordered_json;

double ratio_of(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : static_cast<double>(part) / static_cast<double>(whole);
}

double unlabelled_share(const AuditCounts& flows) {
  return ratio_of(flows.sampled - flows.labelled, flows.sampled);
}

ReportJson drift_json(const Drift& drift) {
  ReportJson report{{"overall", drift.overall},
                    {"alarm", drift.overall > kDriftAlarm},
                    {"flows", std::llround(drift.flows)},
                    {"unknown_share", drift.unknown_share},
                    {"baseline_unknown_share", drift.baseline_unknown_share},
                    {"scores", ReportJson::object()}};
  for (const auto& [name, distance] : drift.scores) report["scores"][name] = distance;
  return report;
}

ReportJson audit_json(const ModelAudit& audit) {
  ReportJson report{{"sampled", audit.flows.sampled},
                    {"labelled", audit.flows.labelled},
                    {"labelled_unknown", audit.flows.unknown},
                    {"unlabelled_share", unlabelled_share(audit.flows)},
                    {"suspended", audit.suspended},
                    {"limits", ReportJson::array()}};
  for (const auto& [limit, tally, range, broken] : audit.limits) {
    report["limits"].push_back(
        {{"rate", kRates[index_of(limit.rate)].name},
         {"class", limit.called},
         {"true_class", limit.truly ? ReportJson(*limit.truly) : ReportJson()},
         {"limit", limit.at_most},
         {"flows", tally.flows},
         {"errors", tally.errors},
         {"seen", ratio_of(tally.errors, tally.flows)},
         {"lower", range.lower},
         {"upper", range.upper},
         {"broken", broken}});
  }
  return report;
}

void expose_drift(Exposition& out, const Drift& drift) {
  out.gauge("drift_ratio", "How far recent verdicts lie from training's, from 0 to 1")
      .add(drift.overall);
  out.gauge("drift_window_flows", "The weight of the recent verdicts").add(drift.flows);
  out.gauge("unknown_ratio", "The share of recent verdicts that no stage claimed")
      .add(drift.unknown_share);
  out.gauge("unknown_baseline_ratio", "That share in training").add(drift.baseline_unknown_share);
  out.gauge("score_drift_ratio", "How far a class's recent scores lie from training's");
  for (const auto& [name, distance] : drift.scores) out.add(distance, {{"class", name}});
}

void expose_limits(Exposition& out, const AssuranceReport& report) {
  const auto add_each = [&](const ModelAudit& audit, const char* role, auto value) {
    for (const LimitReport& row : audit.limits) {
      out.add(value(row), {{"class", row.limit.called},
                           {"rate", std::string(kRates[index_of(row.limit.rate)].name)},
                           {"role", role},
                           {"true_class", row.limit.truly.value_or("")}});
    }
  };
  const auto by_limit = [&](const char* name, const char* help, auto value) {
    out.gauge(name, help);
    add_each(report.audit, "active", value);
    if (report.shadow) add_each(report.shadow->audit, "shadow", value);
  };
  by_limit("audit_limit_ratio", "The limit in the model's certificate",
           [](const LimitReport& row) { return row.limit.at_most; });
  by_limit("audit_error_ratio", "The rate among audited flows",
           [](const LimitReport& row) { return ratio_of(row.tally.errors, row.tally.flows); });
  by_limit("audit_error_lower_ratio", "The lower end of its interval",
           [](const LimitReport& row) { return row.range.lower; });
  by_limit("audit_error_upper_ratio", "The upper end of its interval",
           [](const LimitReport& row) { return row.range.upper; });
  by_limit("audit_limit_flows", "The audited flows behind the rate",
           [](const LimitReport& row) { return row.tally.flows; });
}

void expose_audit(Exposition& out, const AssuranceReport& report) {
  const ModelAudit& audit = report.audit;
  out.gauge("class_suspended", "1 while a broken limit keeps the class's action off");
  for (const std::string& name : report.classes)
    out.add(std::ranges::count(audit.suspended, name), {{"class", name}});
  out.gauge("audit_sampling_ratio", "The share of flows that are sampled")
      .add(ratio_of(1, report.one_in));
  out.gauge("audit_takers", "Clients that receive samples").add(report.takers);
  out.counter("audit_sampled_flows", "Sampled flows that the active model judged")
      .add(audit.flows.sampled);
  out.counter("audit_labelled_flows", "Those that got feedback").add(audit.flows.labelled);
  out.gauge("audit_unlabelled_ratio", "The share that got none").add(unlabelled_share(audit.flows));
  out.counter("audit_samples_lost", "Packets and notices of sampled flows that were left out");
  out.add(report.samples_lost_by_workers, {{"reason", "ring"}});
  out.add(report.samples_lost_by_takers, {{"reason", "taker"}});
  out.counter("feedback_reports", "Reports of a flow's true class");
  out.add(report.reports_accepted, {{"result", "accepted"}});
  out.add(report.reports_ignored, {{"result", "ignored"}});
}

void expose_shadow(Exposition& out, const ShadowReport& shadow) {
  out.gauge("shadow_info", "The candidate model").add(1, {{"model", shadow.id}});
  out.counter("shadow_flows", "Flows by what the candidate made of the active model's verdict");
  out.add(shadow.agreed, {{"result", "agreed"}});
  out.add(shadow.differed, {{"result", "differed"}});
  out.add(shadow.skipped, {{"result", "skipped"}});
}

}  // namespace

void describe_assurance(ReportJson& status, const AssuranceReport& report) {
  status["drift"] = report.drift ? drift_json(*report.drift) : ReportJson();
  status["audit"] = {
      {"one_in", report.one_in},
      {"takers", report.takers},
      {"samples_lost",
       {{"ring", report.samples_lost_by_workers}, {"taker", report.samples_lost_by_takers}}},
      {"reports", {{"accepted", report.reports_accepted}, {"ignored", report.reports_ignored}}}};
  status["audit"].update(audit_json(report.audit));
  status["shadow"] = nullptr;
  if (const auto& shadow = report.shadow) {
    status["shadow"] = {{"model", {{"id", shadow->id}, {"source", shadow->source}}},
                        {"compared", shadow->agreed + shadow->differed},
                        {"skipped", shadow->skipped},
                        {"agreement", ratio_of(shadow->agreed, shadow->agreed + shadow->differed)},
                        {"audit", audit_json(shadow->audit)}};
  }
}

void expose_assurance(Exposition& out, const AssuranceReport& report) {
  if (report.drift) expose_drift(out, *report.drift);
  expose_audit(out, report);
  if (!report.audit.limits.empty() || report.shadow) expose_limits(out, report);
  if (report.shadow) expose_shadow(out, *report.shadow);
}

}  // namespace flowsieve
