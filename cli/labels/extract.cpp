#include "cli/labels/extract.h"

#include <cctype>

#include "io/events/community_id.h"
#include "io/events/csv_cell.h"
#include "io/events/flow_text.h"

namespace flowsieve {
namespace {

constexpr WindowSpec kAllPackets{WindowKind::kPackets, kMaxWindowLength};
constexpr WindowSpec kAllData{WindowKind::kData, kMaxWindowLength};

void add_history(RowText& row, const Observation& window) {
  for (std::size_t at = 0; at < window.count; ++at) {
    const auto letter = static_cast<char>(window.kinds[at]);
    const bool from_client = window.directions[at] == Direction::kToServer;
    row.add(from_client ? letter : static_cast<char>(letter - 'A' + 'a'));
  }
}

void add_sizes(RowText& row, const Observation& window) {
  for (std::size_t at = 0; at < kMaxWindowLength; ++at) {
    row.add(',');
    if (at < window.count) row.add(window.sizes[at]);
  }
}

// Without a classifier, a flow that has a window gets its verdict just before its end.
class TableWriter final : public FlowSink {
 public:
  TableWriter(Labeller* labeller, const TextSink& out) : labeller_(labeller), out_(out) {}

  void on_verdict(FlowSlot /*slot*/, const Flow& /*flow*/, const Opening* opening) override {
    if (opening != nullptr) windows_ = windows_of(*opening);
  }

  void on_end(FlowSlot slot, const Flow& flow, EndReason /*reason*/) override {
    if (flow.verdict.reason == Reason::kMidStream)
      windows_.packets = windows_.data = {.coverage = Coverage::kMidStream};
    const std::string label = labeller_ != nullptr ? labeller_->take_label(slot, flow) : "";
    ++counts_.flows;
    counts_.labelled += !label.empty();
    line_.clear();
    append_flow_table_row(line_, flow, label, windows_);
    out_(line_);
  }

  const ExtractCounts& counts() const { return counts_; }

 private:
  Labeller* labeller_;
  const TextSink& out_;
  BothWindows windows_;
  std::string line_;
  ExtractCounts counts_;
};

}  // namespace

BothWindows windows_of(const Opening& opening) {
  return {opening.observe(kAllPackets), opening.observe(kAllData)};
}

std::string flow_table_header() {
  RowText row;
  row.add("start,label,", kFlowColumns, ",community_id,coverage,window_scale,history");
  for (const std::string_view window : {",packet", ",data"}) {
    for (std::size_t n = 1; n <= kMaxWindowLength; ++n) row.add(window, n);
  }
  return std::string(row.add('\n').view());
}

void append_flow_table_row(std::string& out, const Flow& flow, std::string_view label,
                           const BothWindows& windows) {
  const auto& [packets, data] = windows;
  out += RowText().add(RowText::Seconds{flow.start}, ',').view();
  append_csv_cell(out, label);
  RowText row;
  add_flow_columns(row.add(','), flow);
  row.add(',', CommunityId(flow.key).view(), ',', kCoverages[index_of(packets.coverage)].name, ',',
          packets.window_scale, ',');
  add_history(row, packets);
  add_sizes(row, packets);
  add_sizes(row, data);
  out += row.add('\n').view();
}

ExtractCounts extract_table(Replay& replay, Labeller* labeller, const TextSink& out,
                            const ReportProgress& report) {
  out(flow_table_header());
  TableWriter writer(labeller, out);
  Pipeline pipeline(replay_options(), writer);
  // Within a longer burst, a slot could pass to a new flow before the labeller saw the old one.
  run_pass(replay, pipeline, labeller != nullptr ? 1 : kMaxBurst, report,
           [&](std::span<const Frame> frames, std::span<const Outcome> outcomes) {
             if (labeller != nullptr && !outcomes[0].skip)
               labeller->see(frames[0], outcomes[0], replay.current());
           });
  return writer.counts();
}

}  // namespace flowsieve
