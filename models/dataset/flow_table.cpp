#include "models/dataset/flow_table.h"

#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "core/features/features.h"
#include "io/events/community_id.h"
#include "models/dataset/cell_values.h"
#include "models/dataset/dataset.h"

namespace flowsieve {
namespace {

constexpr std::string_view kCoverageColumn = "coverage";
constexpr std::string_view kWindowScaleColumn = "window_scale";
constexpr std::string_view kHistoryColumn = "history";
constexpr std::string_view kDatagramsColumn = "datagrams";
constexpr std::string_view kGapsColumn = "gaps";
constexpr std::string_view kJoinedColumn = "joined";

// Programs may count on the places of the columns for this many packets, so the rest follow them.
constexpr std::size_t kLeadingSizes = 10;

constexpr std::int64_t kLargestPayload = 1 << 20;

// A window's columns have the names of the features that they hold: packet1, ... or data1, ...
std::span<const std::string> size_columns(WindowKind kind) {
  return std::span(feature_names())
      .subspan(kind == WindowKind::kPackets ? kPacket : kData, kMaxWindowLength);
}

std::vector<std::string> first_size_columns() {
  return {size_columns(WindowKind::kData).front(), size_columns(WindowKind::kPackets).front()};
}

void add_history(RowText& row, const Observation& window) {
  for (std::size_t at = 0; at < window.count; ++at) {
    const auto letter = static_cast<char>(window.kinds[at]);
    const bool from_client = window.directions[at] == Direction::kToServer;
    row.add(from_client ? letter : static_cast<char>(letter - 'A' + 'a'));
  }
}

void add_sizes(RowText& row, const Observation& window, std::size_t begin, std::size_t end) {
  for (std::size_t at = begin; at < end; ++at) {
    row.add(',');
    if (at < window.count) row.add(window.sizes[at]);
  }
}

void append_rhythm(std::string& out, std::span<const Datagram> datagrams) {
  const auto append_list = [&](auto number_of) {
    RowText cell;
    char separator = ',';
    for (const Datagram& datagram : datagrams)
      cell.add(std::exchange(separator, ' '), number_of(datagram));
    out += cell.view();
  };
  if (datagrams.size() < kShortestStretch) {
    out += ",,";
    return;
  }
  append_list([](Datagram datagram) { return datagram.signed_size(); });
  append_list([](Datagram datagram) { return int{datagram.gap}; });
}

// Whole numbers from `least` to `most` with spaces between them, and at most kMaxDatagrams.
std::optional<std::vector<std::int64_t>> parse_list(std::string_view cell, std::int64_t least,
                                                    std::int64_t most) {
  std::vector<std::int64_t> numbers;
  if (is_absent(cell)) return numbers;
  for (const auto word : std::views::split(trimmed(cell), ' ')) {
    if (word.empty()) continue;
    const auto number = parse_whole_number({word.begin(), word.end()});
    if (!number || *number < least || *number > most || numbers.size() == kMaxDatagrams)
      return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

bool has_control_character(std::string_view text) {
  return std::ranges::any_of(text, [](unsigned char byte) { return byte < ' '; });
}

std::optional<Protocol> parse_protocol(std::string_view cell) {
  const std::string name = lower_case(trimmed(cell));
  for (const auto& row : kProtocols) {
    if (name == lower_case(row.name) || name == std::to_string(index_of(row.value)))
      return row.value;
  }
  return std::nullopt;
}

}  // namespace

void add_flow_columns(RowText& row, const Flow& flow) {
  const Endpoint client = flow.client();
  const Endpoint server = flow.server();
  row.add(name_of(flow.key.protocol), ',', client.address, ',', client.port, ',', server.address,
          ',', server.port, ',', flow.packets(), ',', flow.bytes());
}

std::string flow_table_header() {
  const auto packets = size_columns(WindowKind::kPackets);
  const auto data = size_columns(WindowKind::kData);
  return fmt::format(
      "{},{},{},{},{},{},{},{},{},{},{},{},{}\n", kStartColumn, kLabelColumn,
      fmt::join(kFlowColumns, ","), kCommunityIdColumn, kCoverageColumn, kWindowScaleColumn,
      kHistoryColumn, fmt::join(packets.first(kLeadingSizes), ","),
      fmt::join(data.first(kLeadingSizes), ","), fmt::join(packets.subspan(kLeadingSizes), ","),
      fmt::join(data.subspan(kLeadingSizes), ","), kDatagramsColumn, kGapsColumn);
}

void append_flow_table_row(std::string& out, const LabelledFlow& labelled) {
  const Flow& flow = labelled.flow;
  const Observation packets = labelled.trace(WindowKind::kPackets).window;
  const Trace data = labelled.trace(WindowKind::kData);
  out += RowText().add(RowText::Seconds{flow.start}, ',').view();
  append_csv_cell(out, labelled.label);
  RowText row;
  add_flow_columns(row.add(','), flow);
  row.add(',', CommunityId(flow.key).view(), ',', kCoverages[index_of(packets.coverage)].name, ',',
          packets.window_scale, ',');
  add_history(row, packets);
  add_sizes(row, packets, 0, kLeadingSizes);
  add_sizes(row, data.window, 0, kLeadingSizes);
  add_sizes(row, packets, kLeadingSizes, kMaxWindowLength);
  add_sizes(row, data.window, kLeadingSizes, kMaxWindowLength);
  out += row.view();
  append_rhythm(out, data.datagrams);
  out += '\n';
}

FlowRow row_of(const LabelledFlow& labelled, WindowSpec window) {
  const std::string_view label = trimmed(labelled.label);
  if (!is_utf8(label) || has_control_character(label)) {
    throw std::runtime_error(
        fmt::format("a flow is labelled {}; expected a name in UTF-8, without control characters",
                    in_quotes(label)));
  }
  const Trace trace = labelled.trace(window.kind);
  return {.observation = trace.window.first(window.length),
          .datagrams = trace.datagrams.first(
              trace.datagrams.size() < kShortestStretch ? 0 : trace.datagrams.size()),
          .has_protocol = true,
          .label = label,
          .start = labelled.flow.start,
          .bytes = labelled.flow.bytes(),
          .client = to_string(labelled.flow.client().address),
          .connection = labelled.flow.key.hash(0)};
}

bool is_flow_table(std::string_view head) {
  return CsvReader::has_header(head, first_size_columns());
}

std::string_view read_label(const CsvReader& csv, CsvReader::Cells cells, std::size_t column) {
  const std::string_view label = text_of_csv_cell(trimmed(cells[column]));
  if (!is_utf8(label)) csv.fail(column, "UTF-8; save the table as CSV in UTF-8");
  if (has_control_character(label)) {
    csv.fail(column, "a name on one line, without control characters");
  }
  return label;
}

Time read_time(const CsvReader& csv, CsvReader::Cells cells, std::size_t column) {
  const auto time = parse_time(cells[column]);
  if (!time) csv.fail(column, "Unix seconds, or ISO 8601 such as 2024-06-20T07:09:24Z");
  return *time;
}

TableNeeds needs_of(const Model& model) {
  if (model.table) return {.columns = *model.table};
  TableNeeds needs{.window_kind = model.window.kind,
                   .window_length = model.window.length,
                   .features = features_read(model),
                   .of_model = true};
  for (const LaterLook& look : later_looks_of(model)) needs.later_looks.push_back(look.packets);
  for (const LookParts& look : looks_of(model)) {
    for (const Stage* stage : look.stages) {
      needs.protocol |= stage->enabled && stage->protocol;
      needs.rhythm |= stage->enabled && stage->reads_rhythm();
    }
  }
  return needs;
}

FlowTableReader::FlowTableReader(std::string name, TableNeeds needs,
                                 std::function<void(const FlowRow&)> sink)
    : needs_(std::move(needs)),
      sink_(std::move(sink)),
      csv_(
          std::move(name), first_size_columns(), [this] { find_columns(); },
          [this](CsvReader::Cells cells) { read_row(cells); }) {}

FlowTableReader::Column FlowTableReader::find(std::string_view name, bool needed) const {
  Column column = csv_.find_column(name);
  if (!column) column = csv_.find_column(boost::replace_all_copy(std::string(name), "_", " "));
  if (needed && !column) {
    csv_.fail(fmt::format("the header has no column {}; `flowsieve extract{}` writes one", name,
                          name == kLabelColumn ? " --label" : ""));
  }
  return column;
}

void FlowTableReader::find_columns() {
  const auto reads = [&](Feature feature) {
    return std::ranges::count(needs_.features, feature_names()[feature]) > 0;
  };
  find_window_columns();
  protocol_ = find(kProtocolColumn, needs_.protocol || reads(kOverUdp));
  coverage_ = find(kCoverageColumn, false);
  if (reads(kWindowScale)) window_scale_ = find(kWindowScaleColumn, true);
  if (window_.kind == WindowKind::kPackets) history_ = find(kHistoryColumn, reads(kClientFins));
  if (needs_.rhythm) datagram_sizes_ = find(kDatagramsColumn, false);
  if (datagram_sizes_) gaps_ = find(kGapsColumn, true);
  if (!needs_.label) return;
  bytes_ = find(kBytesColumn, needs_.bytes);
  client_ = find(kClientColumn, false);
  if (gaps_) joined_ = find(kJoinedColumn, false);
  for (const std::string_view name : {kClientPortColumn, kServerColumn, kServerPortColumn}) {
    if (const Column column = find(name, false)) connection_.push_back(*column);
  }
  label_ = find(kLabelColumn, true);
  start_ = find(kTimeColumn, false);
  if (const Column start = find(kStartColumn, needs_.start && !start_)) start_ = start;
}

void FlowTableReader::find_window_columns() {
  const auto has = [&](const std::string& name) { return csv_.find_column(name).has_value(); };
  const bool has_data = has(size_columns(WindowKind::kData).front());
  window_ = {needs_.window_kind.value_or(has_data ? WindowKind::kData : WindowKind::kPackets),
             needs_.window_length};
  for (const Look look : needs_.later_looks) {
    if (has(size_columns(window_.kind)[look - 1])) window_.length = look;
  }
  for (const std::string& name : size_columns(window_.kind).first(window_.length)) {
    const Column column = csv_.find_column(name);
    if (!column) {
      csv_.fail(fmt::format(
          "the header has no column {}, which a `{}` window of {} needs; use a table from "
          "`flowsieve extract`, or train a model with another --window or --packets",
          name, name_of(window_.kind), window_.length));
    }
    sizes_.push_back(*column);
  }
}

std::string FlowTableReader::missing_looks() const {
  std::vector<std::string> looks;
  for (const Look look : needs_.later_looks) {
    if (look > window_.length) looks.push_back(fmt::format("the look at {} packets", look));
  }
  if (needs_.rhythm && !gaps_) looks.emplace_back("the look at rhythm");
  if (looks.empty() || !needs_.of_model) return "";
  return fmt::format(
      "it has no columns for {}, so more flows stay unknown; `flowsieve extract` writes them",
      fmt::join(looks, " or "));
}

void FlowTableReader::read_row(CsvReader::Cells cells) {
  if (gaps_) read_datagrams(cells);
  FlowRow row{.observation = read_observation(cells),
              .datagrams = datagrams_,
              .has_protocol = protocol_.has_value(),
              .cells = cells};
  if (!datagrams_.empty() && protocol_ && row.observation.protocol != Protocol::kUdp)
    csv_.fail(*datagram_sizes_, "an empty cell, since the flow is not UDP");
  if (joined_ && !is_absent(cells[*joined_])) row.joined = read_number(cells, *joined_, 0, 1) == 1;
  if (label_) row.label = read_label(csv_, cells, *label_);
  if (start_ && (needs_.start || !is_absent(cells[*start_]))) {
    row.start = read_time(csv_, cells, *start_);
  }
  if (needs_.bytes) {
    row.bytes = read_number(cells, *bytes_, 0, std::numeric_limits<std::int64_t>::max());
  } else if (bytes_) {
    // They only weigh the recall, so a cell that is no count costs those figures and no more.
    const auto bytes = is_absent(cells[*bytes_]) ? 0 : parse_whole_number(cells[*bytes_]);
    if (bytes >= 0) row.bytes = bytes;
  }
  if (client_ && !is_absent(cells[*client_])) row.client = lower_case(trimmed(cells[*client_]));
  for (const std::size_t column : connection_)
    row.connection = hash_of(std::as_bytes(std::span(trimmed(cells[column]))), row.connection);
  sink_(row);
}

Observation FlowTableReader::read_observation(CsvReader::Cells cells) const {
  Observation observation;
  read_sizes(cells, observation);
  if (history_) read_history(trimmed(cells[*history_]), observation);
  if (protocol_) {
    const auto protocol = parse_protocol(cells[*protocol_]);
    if (!protocol) csv_.fail(*protocol_, "TCP or UDP");
    observation.protocol = *protocol;
  }
  if (coverage_ && !is_absent(cells[*coverage_])) {
    const auto coverage = find_named(kCoverages, lower_case(trimmed(cells[*coverage_])));
    if (!coverage) csv_.fail(*coverage_, "one of " + list_names(kCoverages));
    observation.coverage = *coverage;
  }
  if (window_scale_ && !is_absent(cells[*window_scale_])) {
    observation.window_scale =
        static_cast<std::uint8_t>(read_number(cells, *window_scale_, 0, 255));
  }
  return observation;
}

void FlowTableReader::read_sizes(CsvReader::Cells cells, Observation& observation) const {
  for (std::size_t packet = 0; packet < sizes_.size(); ++packet) {
    const std::size_t column = sizes_[packet];
    if (is_absent(cells[column])) continue;
    const auto size =
        static_cast<std::int32_t>(read_number(cells, column, -kLargestPayload, kLargestPayload));
    if (size == 0 && window_.kind == WindowKind::kData) continue;  // padding
    if (packet != observation.count) {
      csv_.fail(sizes_[observation.count], "a size, since a later packet has one");
    }
    observation.sizes[packet] = size;
    observation.directions[packet] = size < 0 ? Direction::kToClient : Direction::kToServer;
    observation.kinds[packet] = size == 0 ? PacketKind::kAck : PacketKind::kData;
    ++observation.count;
  }
}

void FlowTableReader::read_datagrams(CsvReader::Cells cells) {
  const auto sizes = parse_list(cells[*datagram_sizes_], -UINT16_MAX, UINT16_MAX);
  if (!sizes) {
    csv_.fail(*datagram_sizes_,
              fmt::format("up to {} sizes with spaces between them", kMaxDatagrams));
  }
  const auto gaps = parse_list(cells[*gaps_], 0, Datagram::kLongestGap);
  if (!gaps || gaps->size() != sizes->size()) {
    csv_.fail(*gaps_, fmt::format("0 to {} milliseconds for each of the {} datagrams",
                                  Datagram::kLongestGap, sizes->size()));
  }
  datagrams_.clear();
  for (std::size_t at = 0; at < sizes->size(); ++at) {
    const std::int64_t size = (*sizes)[at];
    datagrams_.push_back(Datagram{static_cast<std::uint16_t>(std::abs(size)),
                                  static_cast<std::uint16_t>((*gaps)[at]),
                                  size < 0 ? Direction::kToClient : Direction::kToServer});
  }
}

void FlowTableReader::read_history(std::string_view letters, Observation& observation) const {
  if (letters.size() < observation.count ||
      letters.find_first_not_of("SADFRsadfr") != std::string_view::npos) {
    csv_.fail(*history_, "one of the letters SADFR or sadfr for each packet");
  }
  for (std::size_t packet = 0; packet < observation.count; ++packet) {
    const auto kind = static_cast<char>(std::toupper(letters[packet]));
    observation.kinds[packet] = static_cast<PacketKind>(kind);
    observation.directions[packet] =
        kind == letters[packet] ? Direction::kToServer : Direction::kToClient;
  }
}

std::int64_t FlowTableReader::read_number(CsvReader::Cells cells, std::size_t column,
                                          std::int64_t least, std::int64_t most) const {
  const auto number = parse_whole_number(cells[column]);
  if (!number) csv_.fail(column, "a whole number in plain digits, with no unit or thousands mark");
  if (*number < least || *number > most) csv_.fail(column, fmt::format("{} to {}", least, most));
  return *number;
}

}  // namespace flowsieve
