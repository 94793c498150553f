#include "cli/ctl/ctl_assurance_view.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/system/printable.h"

namespace flowsieve {
namespace {

constexpr std::string_view kLimitColumns = "  {:<24} {:>7} {:>8} {:>10} {:>8}  {:<20} {}\n";

std::string as_percent(const RpcValue& share) {
  return fmt::format("{:.3g}%", 100 * share.get<double>());
}

std::string drift_line(const RpcValue& drift) {
  if (drift.is_null()) return "Drift    not measured: the model has no baseline; train it again\n";
  return fmt::format("Drift    {:.2f}{} over {} flows, {} unknown against {} in training\n",
                     drift.at("overall").get<double>(), drift.at("alarm") ? " (ALARM)" : "",
                     drift.at("flows").dump(), as_percent(drift.at("unknown_share")),
                     as_percent(drift.at("baseline_unknown_share")));
}

std::string limit_row(const RpcValue& row) {
  std::string name = row.at("class");
  if (row.at("true_class").is_string()) name = row["true_class"].get<std::string>() + ":" + name;
  const char* state = row.at("upper") <= row.at("limit") ? "kept" : "too early to tell";
  return fmt::format(
      kLimitColumns,
      fmt::format("{}({})", row.at("rate") == "far" ? "FAR" : "FDR", printable(name)),
      as_percent(row.at("limit")), row.at("errors").dump(), row.at("flows").dump(),
      as_percent(row.at("seen")),
      as_percent(row.at("lower")) + " to " + as_percent(row.at("upper")),
      row.at("broken") ? "BROKEN" : state);
}

std::string audited_rates(const RpcValue& audit) {
  std::string view;
  if (!audit.at("limits").empty())
    view =
        fmt::format(kLimitColumns, "rate", "limit", "errors", "flows", "seen", "interval", "state");
  for (const RpcValue& row : audit.at("limits")) view += limit_row(row);
  const std::vector<std::string> suspended = audit.at("suspended");
  if (!suspended.empty())
    view += printable(fmt::format("  SUSPENDED: {}", fmt::join(suspended, ", "))) + '\n';
  return view;
}

std::string audit_line(const RpcValue& audit) {
  if (audit.at("one_in") == 0) return "Audit    off\n";
  return fmt::format("Audit    1 flow in {}, {} sampled, {} unlabelled, takers {}\n",
                     audit.at("one_in").dump(), audit.at("sampled").dump(),
                     as_percent(audit.at("unlabelled_share")), audit.at("takers").dump());
}

}  // namespace

std::string assurance_view(const RpcValue& status) {
  const RpcValue& audit = status.at("audit");
  std::string view = drift_line(status.at("drift")) + audit_line(audit) + audited_rates(audit);
  const RpcValue& shadow = status.at("shadow");
  if (shadow.is_null()) return view;
  return view +
         fmt::format("Shadow   model {} ({}) agrees on {} of {} flows, {} skipped\n",
                     shadow.at("model").value("id", ""),
                     printable(shadow["model"].value("source", "")),
                     as_percent(shadow.at("agreement")), shadow.at("compared").dump(),
                     shadow.at("skipped").dump()) +
         audited_rates(shadow.at("audit"));
}

}  // namespace flowsieve
