#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "cli/labels/labeller.h"

namespace flowsieve {

// Labels the sampled flows from their first packets, and makes their rows of a flow table. A flow
// that misses a packet is given up, since its window and its label could be wrong.
class Inspector {
 public:
  using OnLabel = std::function<void(std::uint64_t id, const Flow& flow, const std::string& label)>;

  Inspector(OnLabel on_label, TextSink on_row);

  // `number` counts the flow's packets from 1.
  void see(std::uint64_t id, std::uint64_t number, const Frame& frame, Direction direction);
  void end(std::uint64_t id, Traffic total);

 private:
  struct Inspection {
    Opening opening;
    Flow flow;
    std::uint64_t id = 0;
    std::uint64_t packets = 0;
    std::string label;
  };

  FlowSlot begin(std::uint64_t id, const Frame& frame, const Packet& packet, Direction direction);
  void conclude(FlowSlot slot);
  void release(FlowSlot slot);

  OnLabel on_label_;
  TextSink on_row_;
  std::unique_ptr<Labeller> labeller_ = dpi_labeller();
  std::deque<Inspection> inspections_;                 // by slot
  std::unordered_map<std::uint64_t, FlowSlot> slots_;  // by flow id
  std::vector<FlowSlot> free_slots_;
  FlowSlot next_victim_ = 0;
};

}  // namespace flowsieve
