#include "daemon/assurance/audited_rates.h"

#include "io/system/loose_name.h"
#include "models/chain/model.h"

namespace flowsieve {
namespace {

// Several labellers may take turns, and each know other classes.
constexpr std::uint64_t kRecentLabels = 10'000;

}  // namespace

AuditedRates::AuditedRates(std::string model, const std::optional<Certificate>& certificate,
                           const ClassNames& names, std::uint32_t one_in,
                           const std::vector<std::string>& classes)
    : model_(std::move(model)), spellings_(classes.begin(), classes.end()) {
  if (!certificate || one_in == 0) return;
  const double risk = kSuspensionRisk / static_cast<double>(certificate->limits.size());
  for (const Evidence& evidence : certificate->limits) {
    // Sampling thins a burst out.
    const double burst_factor =
        1 + (evidence.audit_burst_factor.value_or(evidence.burst_factor) - 1) / one_in;
    const Limit& limit = evidence.limit;
    const std::string& needed = *spellings_.insert(limit.truly.value_or(limit.called)).first;
    limits_.push_back({limit, *names.find(limit.called), loose_name(needed),
                       LiveRate(limit.at_most, risk, burst_factor)});
  }
}

// As in training, a flow that the labeller cannot name belongs to none of the classes that it can.
void AuditedRates::add(ClassId called, const TrueClass& truth) {
  ++flows_.labelled;
  const std::string loose = loose_name(truth.name);
  // A model may have classes that differ in spelling alone.
  const bool exact = spellings_.contains(truth.name);
  flows_.unknown += loose == kUnknownName;
  for (WatchedLimit& watched : limits_) {
    if (truth.known && !truth.known->contains(watched.loose_needed)) continue;
    watched.checked_until = flows_.labelled + kRecentLabels;
    const Limit& limit = watched.limit;
    const bool named = called == watched.called;
    const bool is_needed = exact ? truth.name == watched.needed() : loose == watched.loose_needed;
    const bool other = limit.truly ? is_needed : !is_needed;
    if (limit.rate == Rate::kFar ? other : named) watched.rate.add(named && other);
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
    if (watched.limit.called != name) continue;
    watched.rate = watched.initial;
    watched.broken = false;
  }
}

ModelAudit AuditedRates::report() const {
  ModelAudit audit{.flows = flows_};
  for (const WatchedLimit& watched : limits_)
    audit.limits.push_back({watched.limit, watched.rate.total(), watched.rate.range(),
                            watched.broken, flows_.labelled < watched.checked_until});
  return audit;
}

NeededClasses AuditedRates::needed_classes(const ClassSet& known) const {
  NeededClasses classes;
  for (const WatchedLimit& watched : limits_)
    (known.contains(watched.loose_needed) ? classes.checked : classes.unchecked)
        .insert(watched.needed());
  return classes;
}

}  // namespace flowsieve
