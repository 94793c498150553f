#include "daemon/assurance/audited_rates.h"

#include "models/chain/model.h"

namespace flowsieve {

AuditedRates::AuditedRates(std::string model, const std::optional<Certificate>& certificate,
                           const ClassNames& names, std::uint32_t one_in)
    : model_(std::move(model)) {
  if (!certificate || one_in == 0) return;
  const double risk = kSuspensionRisk / static_cast<double>(certificate->limits.size());
  for (const Evidence& evidence : certificate->limits) {
    // Sampling thins a burst out.
    const double burst_factor = 1 + (evidence.burst_factor - 1) / one_in;
    limits_.push_back({evidence.limit, *names.find(evidence.limit.called),
                       LiveRate(evidence.limit.at_most, risk, burst_factor)});
  }
}

// As in training, a flow that the labeller cannot name belongs to none of the classes that it can.
void AuditedRates::add(ClassId called, const TrueClass& truth) {
  ++flows_.labelled;
  flows_.unknown += truth.name == kUnknownName;
  for (WatchedLimit& watched : limits_) {
    const Limit& limit = watched.limit;
    const bool named = called == watched.called;
    const bool other = limit.truly ? truth.name == *limit.truly : truth.name != limit.called;
    if (!(limit.rate == Rate::kFar ? other : named)) continue;
    if (truth.can_tell(limit.truly ? *limit.truly : limit.called)) watched.rate.add(named && other);
  }
}

void AuditedRates::find_breaches(std::uint64_t pending_flows, std::vector<Breach>& breaches) {
  for (WatchedLimit& watched : limits_) {
    const auto flows = static_cast<double>(watched.rate.total().trials);
    if (watched.broken || flows == 0) continue;
    // The share of the pending flows that would count for this rate.
    const double share = watched.limit.rate == Rate::kFar && !watched.limit.truly
                             ? 1
                             : flows / static_cast<double>(flows_.labelled);
    watched.broken = watched.rate.broken(share * static_cast<double>(pending_flows));
    if (watched.broken) breaches.push_back({model_, watched.limit, watched.rate.recent()});
  }
}

void AuditedRates::reset(std::string_view name) {
  for (WatchedLimit& watched : limits_) {
    if (watched.limit.called == name) watched = {watched.limit, watched.called, watched.initial};
  }
}

ModelAudit AuditedRates::report() const {
  ModelAudit audit{.flows = flows_};
  for (const WatchedLimit& watched : limits_)
    audit.limits.push_back(
        {watched.limit, watched.rate.total(), watched.rate.range(), watched.broken});
  return audit;
}

}  // namespace flowsieve
