// Writes and reads the flow table: CSV with a row for each flow, as docs/training.md describes it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/flow/opening.h"
#include "io/events/flow_text.h"
#include "models/chain/model.h"
#include "models/dataset/csv_reader.h"

namespace flowsieve {

inline constexpr std::string_view kStartColumn = "start";
inline constexpr std::string_view kTimeColumn = "time";  // read where there is no start
inline constexpr std::string_view kLabelColumn = "label";
inline constexpr std::string_view kProtocolColumn = "proto";
inline constexpr std::string_view kClientColumn = "src_ip";
inline constexpr std::string_view kClientPortColumn = "src_port";
inline constexpr std::string_view kServerColumn = "dest_ip";
inline constexpr std::string_view kServerPortColumn = "dest_port";
inline constexpr std::string_view kBytesColumn = "bytes";
inline constexpr std::string_view kCommunityIdColumn = "community_id";

// The columns that describe a whole flow. `classify` writes them too.
inline constexpr std::array<std::string_view, 7> kFlowColumns{
    kProtocolColumn,   kClientColumn, kClientPortColumn, kServerColumn,
    kServerPortColumn, "packets",     kBytesColumn};
void add_flow_columns(RowText& row, const Flow& flow);

// A flow that has ended, with all that its row says. It owns nothing.
struct LabelledFlow {
  const Flow& flow;
  std::string_view label;  // empty for none
  const Opening* opening;  // null for a flow that was met mid-stream

  Trace trace(WindowKind kind) const {
    return opening != nullptr ? opening->trace(kind) : Trace{{.coverage = Coverage::kMidStream}};
  }
};

// Lines of the table, with their ends. A row has both windows, each at its greatest length, and
// the rhythm of a long UDP flow.
std::string flow_table_header();
void append_flow_table_row(std::string& out, const LabelledFlow& labelled);

// Whether the first kMaxRowBytes of a table hold the header of a flow table.
bool is_flow_table(std::string_view head);

// The columns that a table must have.
struct TableNeeds {
  std::optional<WindowKind> window_kind;  // by default `data`, if the table has that window
  std::uint8_t window_length = WindowSpec{}.length;
  std::vector<Look> later_looks;  // of these, the longest that the table holds is read
  bool rhythm = false;            // read where the table has it
  std::vector<std::string> features;
  bool label = false;
  bool protocol = false;
  bool bytes = false;
  bool start = false;
  bool of_model = false;  // if so, a look that cannot be taken deserves a warning
  Questions columns;      // of a table that is not of flows
};

// Empty for an unlabelled row.
std::string_view read_label(const CsvReader& csv, CsvReader::Cells cells, std::size_t column);

Time read_time(const CsvReader& csv, CsvReader::Cells cells, std::size_t column);

// What running the model takes.
TableNeeds needs_of(const Model& model);

struct FlowRow {
  Observation observation;
  std::span<const Datagram> datagrams;
  bool has_protocol = false;
  bool joined = false;     // midway
  std::string_view label;  // empty for an unlabelled flow
  std::optional<Time> start;
  std::optional<std::uint64_t> bytes;
  std::string client;            // empty if the input does not say
  std::uint64_t connection = 0;  // a hash of its other address and its ports, where known
  CsvReader::Cells cells;
};

// What reading the flow's row would give, but for the cells. Throws at a label that the reader
// would refuse.
FlowRow row_of(const LabelledFlow& labelled, WindowSpec window);

class FlowTableReader {
 public:
  // A row's text lasts for the call.
  FlowTableReader(std::string name, TableNeeds needs, std::function<void(const FlowRow&)> sink);
  FlowTableReader(const FlowTableReader&) = delete;
  FlowTableReader& operator=(const FlowTableReader&) = delete;

  void feed(std::string_view text) { csv_.feed(text); }
  void finish() { csv_.finish(); }

  // Known from the first row on.
  WindowSpec window() const { return window_; }
  bool has_rhythm() const { return gaps_.has_value(); }
  const CsvReader& csv() const { return csv_; }

  // A warning of the model's looks that the table has no columns for. Empty if there is none.
  std::string missing_looks() const;

 private:
  using Column = std::optional<std::size_t>;

  void find_columns();
  void find_window_columns();
  Column find(std::string_view name, bool needed) const;

  void read_row(CsvReader::Cells cells);
  Observation read_observation(CsvReader::Cells cells) const;
  void read_sizes(CsvReader::Cells cells, Observation& observation) const;
  void read_datagrams(CsvReader::Cells cells);
  void read_history(std::string_view letters, Observation& observation) const;
  std::int64_t read_number(CsvReader::Cells cells, std::size_t column, std::int64_t least,
                           std::int64_t most) const;

  TableNeeds needs_;
  std::function<void(const FlowRow&)> sink_;
  CsvReader csv_;
  WindowSpec window_;
  std::vector<std::size_t> sizes_;
  std::vector<std::size_t> connection_;
  Column start_, label_, client_, protocol_, bytes_, coverage_, window_scale_, history_;
  Column datagram_sizes_, gaps_, joined_;
  std::vector<Datagram> datagrams_;  // of the row
};

}  // namespace flowsieve
