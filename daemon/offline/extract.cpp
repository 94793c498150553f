#include "daemon/offline/extract.h"

#include <cctype>

#include "daemon/telemetry/community_id.h"
#include "daemon/telemetry/flow_text.h"
#include "models/dataset/csv_cell.h"

namespace flowsieve {
namespace {

constexpr WindowSpec kAllPackets{WindowKind::kPackets, kMaxWindowLength};
constexpr WindowSpec kAllData{WindowKind::kData, kMaxWindowLength};

std::string table_header() {
  RowText row;
  row.add("start,label,", kFlowColumns, ",community_id,coverage,window_scale,history");
  for (const std::string_view window : {",packet", ",data"}) {
    for (std::size_t n = 1; n <= kMaxWindowLength; ++n) row.add(window, n);
  }
  return std::string(row.add('\n').view());
}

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
    if (opening == nullptr) return;
    packets_ = opening->observe(kAllPackets);
    data_ = opening->observe(kAllData);
  }

  void on_end(FlowSlot slot, const Flow& flow, EndReason /*reason*/) override {
    if (flow.verdict.reason == Reason::kMidStream)
      packets_ = data_ = {.coverage = Coverage::kMidStream};
    const std::string label = labeller_ != nullptr ? labeller_->take_label(slot, flow) : "";
    ++counts_.flows;
    counts_.labelled += !label.empty();

    line_ = RowText().add(RowText::Seconds{flow.start}, ',').view();
    append_csv_cell(line_, label);
    RowText row;
    add_flow_columns(row.add(','), flow);
    row.add(',', CommunityId(flow.key).view(), ',', kCoverages[index_of(packets_.coverage)].name,
            ',', packets_.window_scale, ',');
    add_history(row, packets_);
    add_sizes(row, packets_);
    add_sizes(row, data_);
    out_(line_ += row.add('\n').view());
  }

  const ExtractCounts& counts() const { return counts_; }

 private:
  Labeller* labeller_;
  const TextSink& out_;
  Observation packets_;
  Observation data_;
  std::string line_;
  ExtractCounts counts_;
};

}  // namespace

ExtractCounts extract_table(Replay& replay, Labeller* labeller, const TextSink& out,
                            const ReportProgress& report) {
  out(table_header());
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
