#include "daemon/assurance/ledger.h"

#include <utility>

#include "io/events/community_id.h"
#include "io/events/eve.h"

namespace flowsieve {
namespace {

constexpr std::size_t kLargestGeneration = 1U << 19;
constexpr std::chrono::minutes kGenerationSpan{15};

std::uint64_t ledger_key(std::string_view community_id) {
  return XXH3_64bits(community_id.data(), community_id.size());
}

}  // namespace

void Ledger::begin(const Flow& flow) {
  const std::uint64_t key = ledger_key(CommunityId(flow.key).view());
  take(key);
  settle(key, {flow_id(flow)});
}

void Ledger::judge(const Flow& flow, Calls calls) {
  const std::uint64_t key = ledger_key(CommunityId(flow.key).view());
  std::optional<Entry> entry = take(key);
  if (!entry || entry->id != flow_id(flow)) entry = {flow_id(flow)};
  for (const Call& call : calls) {
    if (call.scorecard) call.scorecard->count_sampled();
  }
  entry->calls = std::move(calls);
  if (flow.verdict.judged()) settle(key, std::move(*entry));
}

bool Ledger::label(std::string_view community_id, std::optional<std::uint64_t> id,
                   TrueClass truth) {
  const std::uint64_t key = ledger_key(community_id);
  std::optional<Entry> entry = take(key);
  if (!entry) return false;
  const bool wanted = !entry->truth && id.value_or(entry->id) == entry->id;
  if (wanted) entry->truth = std::move(truth);
  settle(key, std::move(*entry));
  return wanted;
}

void Ledger::age(Instant now) {
  if (now - aged_ < kGenerationSpan && young_.entries.size() < kLargestGeneration) return;
  old_ = std::exchange(young_, {});
  aged_ = now;
}

std::optional<Ledger::Entry> Ledger::take(std::uint64_t key) {
  for (Generation* generation : {&young_, &old_}) {
    if (const auto node = generation->entries.extract(key)) {
      generation->pending -= !node.mapped().calls;
      return std::move(node.mapped());
    }
  }
  return std::nullopt;
}

void Ledger::settle(std::uint64_t key, Entry entry) {
  if (entry.calls && entry.truth) {
    for (const Call& call : *entry.calls) {
      if (call.scorecard) call.scorecard->add(call.class_id, *entry.truth);
    }
  } else {
    young_.pending += !entry.calls;
    young_.entries.emplace(key, std::move(entry));
  }
}

}  // namespace flowsieve
