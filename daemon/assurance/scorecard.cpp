#include "daemon/assurance/scorecard.h"

#include "models/chain/model.h"

namespace flowsieve {

Scorecard::Scorecard(std::string model, const std::optional<Certificate>& certificate,
                     const ClassNames& names, std::uint32_t one_in)
    : model_(std::move(model)) {
  if (!certificate || one_in == 0) return;
  const double risk = kSuspensionRisk / static_cast<double>(certificate->limits.size());
  for (const Evidence& evidence : certificate->limits) {
    // Sampling thins a burst out.
    const double burst_factor = 1 + (evidence.burst_factor - 1) / one_in;
    watches_.push_back({evidence.limit, *names.find(evidence.limit.called),
                        LiveRate(evidence.limit.at_most, risk, burst_factor)});
  }
}

// As in training, a flow that the labeller cannot name belongs to none of the classes that it can.
void Scorecard::add(ClassId called, const TrueClass& truth) {
  ++flows_.labelled;
  flows_.unknown += truth.name == kUnknownName;
  for (Watch& watch : watches_) {
    const Limit& limit = watch.limit;
    const bool named = called == watch.called;
    const bool other = limit.truly ? truth.name == *limit.truly : truth.name != limit.called;
    if (!(limit.rate == Rate::kFar ? other : named)) continue;
    if (truth.speaks_of(limit.truly ? *limit.truly : limit.called)) watch.rate.add(named && other);
  }
}

void Scorecard::find_breaches(std::uint64_t pending_flows, std::vector<Breach>& breaches) {
  for (Watch& watch : watches_) {
    const auto flows = static_cast<double>(watch.rate.total().flows);
    if (watch.broken || flows == 0) continue;
    const double share = watch.limit.rate == Rate::kFar && !watch.limit.truly
                             ? 1
                             : flows / static_cast<double>(flows_.labelled);
    watch.broken = watch.rate.broken(share * static_cast<double>(pending_flows));
    if (watch.broken) breaches.push_back({model_, watch.limit, watch.rate.recent()});
  }
}

void Scorecard::forget(std::string_view name) {
  for (Watch& watch : watches_) {
    if (watch.limit.called == name) watch = {watch.limit, watch.called, watch.fresh};
  }
}

ModelAudit Scorecard::report() const {
  ModelAudit audit{.flows = flows_};
  for (const Watch& watch : watches_)
    audit.limits.push_back({watch.limit, watch.rate.total(), watch.rate.range(), watch.broken});
  return audit;
}

}  // namespace flowsieve
