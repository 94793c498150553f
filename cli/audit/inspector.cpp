#include "cli/audit/inspector.h"

#include "cli/labels/extract.h"
#include "core/packet/parser.h"

namespace flowsieve {
namespace {

constexpr FlowSlot kMostInspections = 1U << 19;

}  // namespace

Inspector::Inspector(OnLabel on_label, TextSink on_row)
    : on_label_(std::move(on_label)), on_row_(std::move(on_row)) {}

void Inspector::see(std::uint64_t id, std::uint64_t number, const Frame& frame,
                    Direction direction) {
  Outcome outcome{};
  if (parse(frame, outcome.packet)) return;
  const auto known = slots_.find(id);
  if (known == slots_.end() && number != 1) return;
  const FlowSlot slot = outcome.slot =
      known != slots_.end() ? known->second : begin(id, frame, outcome.packet, direction);
  Inspection& inspection = inspections_[slot];
  if (number != inspection.packets + 1) return release(slot);

  inspection.packets = number;
  inspection.opening.record(outcome.packet, direction, frame.clock);
  if (!inspection.label.empty()) return;
  labeller_->see(frame, outcome, {});
  if (labeller_->settled(slot) || number == kSampledPackets) conclude(slot);
}

void Inspector::end(std::uint64_t id, Traffic total) {
  const auto known = slots_.find(id);
  if (known == slots_.end()) return;
  const FlowSlot slot = known->second;
  Inspection& inspection = inspections_[slot];
  if (inspection.packets == std::min(total.packets, kSampledPackets)) {
    if (inspection.label.empty()) conclude(slot);
    inspection.flow.traffic.front() = total;
    std::string row;
    append_flow_table_row(row, inspection.flow, inspection.label, windows_of(inspection.opening));
    on_row_(row);
  }
  release(slot);
}

FlowSlot Inspector::begin(std::uint64_t id, const Frame& frame, const Packet& packet,
                          Direction direction) {
  if (slots_.size() == kMostInspections) release(next_victim_++ % kMostInspections);
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<FlowSlot>(inspections_.size()));
    inspections_.emplace_back();
  }
  const FlowSlot slot = slots_[id] = free_slots_.back();
  free_slots_.pop_back();

  Inspection& inspection = inspections_[slot] = {.id = id};
  inspection.opening.begin(slot, packet.key.protocol);
  inspection.flow.key = packet.key;
  inspection.flow.start = frame.time;
  inspection.flow.client_side = packet.sender ^ index_of(direction);
  return slot;
}

void Inspector::conclude(FlowSlot slot) {
  Inspection& inspection = inspections_[slot];
  inspection.label = labeller_->take_label(slot, inspection.flow);
  on_label_(inspection.id, inspection.flow, inspection.label);
}

void Inspector::release(FlowSlot slot) {
  const Inspection& inspection = inspections_[slot];
  if (inspection.label.empty()) labeller_->take_label(slot, inspection.flow);
  slots_.erase(inspection.id);
  free_slots_.push_back(slot);
}

}  // namespace flowsieve
