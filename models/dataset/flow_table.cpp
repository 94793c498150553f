#include "models/dataset/flow_table.h"

#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "core/features/features.h"
#include "io/events/csv_cell.h"
#include "models/dataset/cell_values.h"

namespace flowsieve {
namespace {

constexpr std::int64_t kLargestPayload = 1 << 20;

std::optional<Protocol> parse_protocol(std::string_view cell) {
  const std::string name = lower_case(trimmed(cell));
  for (const auto& row : kProtocols) {
    if (name == lower_case(row.name) || name == std::to_string(index_of(row.value)))
      return row.value;
  }
  return std::nullopt;
}

}  // namespace

std::string_view read_label(const CsvReader& csv, CsvReader::Cells cells, std::size_t column) {
  const std::string_view label = text_of_csv_cell(trimmed(cells[column]));
  if (!is_utf8(label)) csv.fail(column, "UTF-8; save the table as CSV in UTF-8");
  if (std::ranges::any_of(label, [](unsigned char byte) { return byte < ' '; })) {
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
  const auto gated = [](const Stage& stage) { return stage.enabled && stage.protocol; };
  return {.window_kind = model.window.kind,
          .window_length = model.window.length,
          .features = features_read(model),
          .protocol = std::ranges::any_of(model.stages, gated) ||
                      (model.large_flows && gated(model.large_flows->stage))};
}

FlowTableReader::FlowTableReader(std::string name, TableNeeds needs,
                                 std::function<void(const FlowRow&)> sink)
    : needs_(std::move(needs)),
      sink_(std::move(sink)),
      csv_(
          std::move(name), {"data1", "packet1"}, [this] { find_columns(); },
          [this](CsvReader::Cells cells) { read_row(cells); }) {}

FlowTableReader::Column FlowTableReader::find(const std::string& name, bool needed) const {
  const Column column = csv_.find_column(name);
  if (needed && !column) {
    csv_.fail(fmt::format("the header has no column {}; `flowsieve extract{}` writes one", name,
                          name == "label" ? " --label" : ""));
  }
  return column;
}

void FlowTableReader::find_columns() {
  const auto reads = [&](Feature feature) {
    return std::ranges::count(needs_.features, feature_names()[feature]) > 0;
  };
  find_window_columns();
  protocol_ = find("proto", needs_.protocol || reads(kOverUdp));
  coverage_ = find("coverage", false);
  if (reads(kWindowScale)) window_scale_ = find("window_scale", true);
  if (window_.kind == WindowKind::kPackets) history_ = find("history", reads(kClientFins));
  if (needs_.bytes) bytes_ = find("bytes", true);
  if (!needs_.label) return;
  label_ = find("label", true);
  start_ = find("time", false);
  if (const Column start = find("start", needs_.start && !start_)) start_ = start;
}

void FlowTableReader::find_window_columns() {
  const WindowKind usual = csv_.find_column("packet1") ? WindowKind::kPackets : WindowKind::kData;
  window_ = {needs_.window_kind.value_or(usual), needs_.window_length};
  const std::size_t first = window_.kind == WindowKind::kPackets ? kPacket : kData;
  for (const std::string& name : std::span(feature_names()).subspan(first, window_.length)) {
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

void FlowTableReader::read_row(CsvReader::Cells cells) const {
  FlowRow row{.observation = read_observation(cells),
              .has_protocol = protocol_.has_value(),
              .cells = cells};
  if (label_) row.label = read_label(csv_, cells, *label_);
  if (start_ && (needs_.start || !is_absent(cells[*start_]))) {
    row.start = read_time(csv_, cells, *start_);
  }
  if (bytes_) row.bytes = read_number(cells, *bytes_, 0, std::numeric_limits<std::int64_t>::max());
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
