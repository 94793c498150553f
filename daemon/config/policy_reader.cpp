#include <algorithm>

#include <fmt/core.h>

#include "daemon/config/notation.h"
#include "daemon/config/settings.h"

namespace flowsieve {
namespace {

constexpr std::uint64_t kLeastBurst = 16'384;  // about TCP's first window
constexpr std::uint64_t kGreatestBurst = 1U << 31;

// TCP answers a policer with pauses of its least retransmission timeout, 200 ms. A bucket that
// fills for that long loses none of the rate to them.
std::uint64_t default_burst(std::uint64_t rate) {
  return std::clamp(rate / 5, kLeastBurst, kGreatestBurst);
}

Treatment read_treatment(const Field& field) {
  field.allow_keys({"action", "dscp", "rate", "burst"});
  Treatment treatment{.action = field.at("action").choice(kActions)};
  for (const auto& [key, action] :
       {std::pair{"dscp", Action::kMark}, {"rate", Action::kLimit}, {"burst", Action::kLimit}}) {
    if (const auto stray = field.find(key); stray && treatment.action != action) {
      stray->fail(fmt::format("only the action \"{}\" takes this", name_of(action)));
    }
  }
  if (treatment.action == Action::kMark) {
    treatment.dscp =
        field.at("dscp").parsed(parse_dscp, R"(0 to 63, or a name such as "EF", "AF41" or "CS1")");
  }
  if (treatment.action == Action::kLimit) {
    treatment.rate = field.at("rate").parsed(
        parse_rate, R"(bits a second with a unit, such as "5Mbit", from 1kbit to 1Tbit)");
    const auto burst = field.find("burst");
    treatment.burst =
        burst ? burst->whole(kLeastBurst, kGreatestBurst) : default_burst(treatment.rate);
  }
  return treatment;
}

template <typename Add>
void read_ranges(const std::optional<Field>& list, unsigned most, Add add) {
  if (!list) return;
  const std::string expectation =
      fmt::format(R"(a number from 1 to {}, or a range such as "10-19")", most);
  std::vector<std::pair<unsigned, unsigned>> ranges;
  for (const Field& item : list->items()) {
    ranges.push_back(
        item.parsed([&](const auto& text) { return parse_range(text, most); }, expectation));
  }
  std::ranges::sort(ranges);  // so that overlaps cost nothing
  unsigned next = 0;
  for (const auto& [first, last] : ranges) {
    for (next = std::max(next, first); next <= last; ++next) add(static_cast<std::uint16_t>(next));
  }
}

Exemptions read_exemptions(const Field& field) {
  field.allow_keys({"prefixes", "ports", "vlans"});
  Exemptions exemptions;
  if (const auto list = field.find("prefixes")) {
    std::vector<Prefix> prefixes;
    std::ranges::transform(list->items(), std::back_inserter(prefixes), read_prefix);
    exemptions.set_prefixes(std::move(prefixes));
  }
  read_ranges(field.find("ports"), UINT16_MAX, [&](auto port) { exemptions.add_port(port); });
  read_ranges(field.find("vlans"), Exemptions::kVlans - 2,
              [&](auto id) { exemptions.add_vlan(id); });
  return exemptions;
}

}  // namespace

Prefix read_prefix(const Field& field) {
  return field.parsed(parse_prefix, R"(an address or a prefix, such as "192.0.2.0/24")");
}

PolicySettings read_policy(const Field& field) {
  field.allow_keys({"mode", "classes", "exempt", "trust_shipped_model"});
  PolicySettings policy;
  if (const auto mode = field.find("mode")) policy.mode = mode->choice(kModes);
  if (const auto classes = field.find("classes")) {
    for (const auto& [name, entry] : classes->members())
      policy.classes[name] = read_treatment(entry);
  }
  if (const auto exempt = field.find("exempt")) policy.exemptions = read_exemptions(*exempt);
  if (const auto trust = field.find("trust_shipped_model"))
    policy.trust_shipped_model = trust->flag();
  return policy;
}

}  // namespace flowsieve
