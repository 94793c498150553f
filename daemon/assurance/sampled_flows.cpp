#include "daemon/assurance/sampled_flows.h"

#include <utility>

#include "io/events/community_id.h"
#include "io/events/eve.h"

namespace flowsieve {
namespace {

constexpr std::size_t kLargestGeneration = 1U << 19;
constexpr std::chrono::minutes kGenerationSpan{15};

std::uint64_t key_of(std::string_view community_id) {
  return XXH3_64bits(community_id.data(), community_id.size());
}

}  // namespace

void SampledFlows::begin(const Flow& flow) {
  const std::uint64_t key = key_of(CommunityId(flow.key).view());
  take(key);
  count_or_keep(key, {flow_id(flow)});
}

void SampledFlows::add_verdict(const Flow& flow, Prediction prediction) {
  const std::uint64_t key = key_of(CommunityId(flow.key).view());
  std::optional<Entry> entry = take(key);
  if (!entry || entry->id != flow_id(flow)) entry = {flow_id(flow)};
  if (!prediction.rates) return;
  prediction.rates->count_sampled();
  entry->prediction = std::move(prediction);
  count_or_keep(key, std::move(*entry));
}

bool SampledFlows::label(std::string_view community_id, std::optional<std::uint64_t> id,
                         TrueClass truth) {
  const std::uint64_t key = key_of(community_id);
  std::optional<Entry> entry = take(key);
  if (!entry) return false;
  const bool wanted = !entry->truth && id.value_or(entry->id) == entry->id;
  if (wanted) entry->truth = std::move(truth);
  count_or_keep(key, std::move(*entry));
  return wanted;
}

void SampledFlows::age(Instant now) {
  if (now - aged_ < kGenerationSpan && young_.entries.size() < kLargestGeneration) return;
  old_ = std::exchange(young_, {});
  aged_ = now;
}

std::optional<SampledFlows::Entry> SampledFlows::take(std::uint64_t key) {
  for (Generation* generation : {&young_, &old_}) {
    if (const auto node = generation->entries.extract(key)) {
      generation->pending -= !node.mapped().prediction;
      return std::move(node.mapped());
    }
  }
  return std::nullopt;
}

void SampledFlows::count_or_keep(std::uint64_t key, Entry entry) {
  if (entry.prediction && entry.truth) {
    entry.prediction->rates->add(entry.prediction->class_id, *entry.truth);
  } else {
    young_.pending += !entry.prediction;
    young_.entries.emplace(key, std::move(entry));
  }
}

}  // namespace flowsieve
