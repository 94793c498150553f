#include "cli/commands/labelled_inputs.h"

#include <chrono>
#include <map>

#include <fmt/format.h>

#include "cli/labels/labelled_flows.h"
#include "cli/reports/progress.h"
#include "models/dataset/cell_values.h"
#include "models/evaluation/wording.h"
#include "models/tabular/table.h"
#include "models/tabular/table_reader.h"

namespace flowsieve {
namespace {

std::string port_key(std::string_view protocol, std::int64_t port) {
  return fmt::format("{}/{}", lower_case(trimmed(protocol)), port);
}

void note_port(const CsvReader& csv, CsvReader::Cells cells, LookupKeys* keys) {
  const auto port = keys != nullptr ? csv.find_column(kServerPortColumn) : std::nullopt;
  if (!port) return;
  const auto protocol = csv.find_column(kProtocolColumn);
  keys->ports.push_back(
      port_key(protocol ? cells[*protocol] : "", parse_whole_number(cells[*port]).value_or(-1)));
}

// Runs libndpi beside the labeller that --label chose, and times it.
class TimedInspection final : public Labeller {
 public:
  TimedInspection(const std::string& source, LookupKeys& keys)
      : keys_(keys), chosen_(source == "dpi" ? nullptr : make_labeller(source)) {
    keys.inspection_gave_labels = !chosen_;
  }

  void see(const Frame& frame, const Outcome& outcome, const Input& origin) override {
    timed([&] { dpi_->see(frame, outcome, origin); });
    if (chosen_) chosen_->see(frame, outcome, origin);
  }

  std::string take_label(FlowSlot slot, const Flow& flow) override {
    timed([&] { protocol_ = dpi_->take_label(slot, flow); });
    ++keys_.inspected_flows;
    return chosen_ ? chosen_->take_label(slot, flow) : protocol_;
  }

  LabelLosses losses() const override { return dpi_->losses(); }

  // For the flow whose label was taken last.
  void note_keys(const Flow& flow) {
    keys_.protocols.push_back(protocol_);
    keys_.ports.push_back(port_key(name_of(flow.key.protocol), flow.server().port));
  }

 private:
  // By the wall clock: reading the CPU's would take longer than most packets do.
  void timed(auto work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    keys_.inspection_seconds +=
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  LookupKeys& keys_;
  std::unique_ptr<Labeller> dpi_ = dpi_labeller();
  std::unique_ptr<Labeller> chosen_;  // null if libndpi gives the labels
  std::string protocol_;
};

void read_captures(Dataset& dataset, std::vector<Input> captures, const std::string& label_source,
                   LookupKeys* keys) {
  Replay replay(std::move(captures), warn);
  const auto inspection =
      keys != nullptr ? std::make_unique<TimedInspection>(label_source, *keys) : nullptr;
  const auto labeller = inspection ? nullptr : make_labeller(label_source);
  Labeller* chosen = inspection ? inspection.get() : labeller.get();
  label_flows(replay, chosen, replay_progress("Extracting"),
              [&](FlowSlot /*slot*/, const LabelledFlow& labelled) {
                if (add_flow(dataset, row_of(labelled, dataset.window)) && inspection)
                  inspection->note_keys(labelled.flow);
              });
  if (const std::string losses = chosen != nullptr ? chosen->losses().describe() : "";
      !losses.empty())
    warn(losses);
  replay.throw_failures();
}

// The first input settles the window's kind, and the shortest the length to train on. A finished
// model takes as many looks as each input allows.
void settle_window(Dataset& dataset, WindowSpec window, const TableNeeds& needs) {
  if (dataset.size() == 0 || needs.of_model) dataset.window = window;
  shorten_windows(dataset, window.length);
}

void read_flow_table(Dataset& dataset, const Input& table, TableNeeds& needs, LookupKeys* keys) {
  FlowTableReader reader(table.path, needs, [&](FlowRow row) {
    settle_window(dataset, reader.window(), needs);
    row.observation = row.observation.first(dataset.window.length);
    if (!add_flow(dataset, row)) return;
    note_port(reader.csv(), row.cells, keys);
    dataset.without_rhythm += !reader.has_rhythm();
  });
  table.read_text([&](std::string_view text) { reader.feed(text); });
  reader.finish();
  needs.window_kind = reader.window().kind;
  if (const std::string missing = reader.missing_looks(); !missing.empty())
    warn(table.path + ": " + missing);
}

// The first table settles the columns for the rest.
void read_other_table(Dataset& dataset, const Input& table, TableNeeds needs, LookupKeys* keys) {
  if (needs.columns.empty()) {
    for (const std::string& name : dataset.columns)
      needs.columns.push_back({name, /*takes_text=*/true});
  }
  TableReader reader(table.path, needs, [&](const TableRow& row) {
    if (dataset.columns.empty()) dataset = table_dataset(reader.columns());
    add_row(dataset, row);
    if (!row.label.empty()) note_port(reader.csv(), row.cells, keys);
  });
  table.read_text([&](std::string_view text) { reader.feed(text); });
  reader.finish();
  for (const std::string& remark : reader.review_mixed_columns()) warn(remark);
}

// Only of labels from `first_new` on, since a data set may be added to.
void warn_of_similar_labels(const ClassNames& names, std::size_t first_new) {
  std::map<std::string, std::string_view> spellings;
  for (std::size_t id = 0; id < names.size(); ++id) {
    const std::string& label = names.name(static_cast<ClassId>(id));
    const auto [first, is_new] =
        spellings.emplace(lower_case(label.substr(0, label.find_last_not_of('.') + 1)), label);
    if (is_new || id < first_new) continue;
    warn(fmt::format("the labels {} and {} count as two; if they are one, spell them alike",
                     in_quotes(first->second), in_quotes(label)));
  }
}

std::string left_out(const Dataset& dataset) {
  std::vector<std::string> parts;
  if (dataset.unlabelled > 0) parts.push_back(with_commas(dataset.unlabelled) + " without a label");
  if (dataset.unclassifiable > 0) {
    parts.push_back(with_commas(dataset.unclassifiable) +
                    " that no model can name (mid-stream, one-way or no payload)");
  }
  return fmt::to_string(fmt::join(parts, " and "));
}

}  // namespace

void add_labelled_inputs(CLI::App& command, LabelledInputs& inputs) {
  command.add_option("INPUT", inputs.paths, "Labelled tables, captures, folders of them, or -")
      ->required();
  command
      .add_option("--label", inputs.label, "How to label captures, as for extract; by default dpi")
      ->type_name("dpi|folder|FILE");
}

std::size_t load_into(Dataset& dataset, const LabelledInputs& inputs, Inputs found,
                      TableNeeds needs, LookupKeys* keys) {
  needs.label = true;
  const std::size_t before = dataset.size();
  const std::size_t labels_before = dataset.names.size();
  dataset.unlabelled = dataset.unclassifiable = 0;
  if (dataset.texts && !found.captures.empty()) {
    throw std::runtime_error(
        found.captures.front().path +
        ": a capture, where a table with the columns of the one to train on is needed");
  }
  for (const Input& table : found.tables) {
    dataset.texts ? read_other_table(dataset, table, needs, keys)
                  : read_flow_table(dataset, table, needs, keys);
  }
  if (!found.captures.empty()) {
    settle_window(dataset,
                  {needs.window_kind.value_or(WindowKind::kData),
                   needs.later_looks.empty() ? needs.window_length : needs.later_looks.back()},
                  needs);
    read_captures(dataset, std::move(found.captures), inputs.label, keys);
  }

  const std::string noun = noun_for(dataset.texts.has_value()).many;
  const std::string missing = left_out(dataset);
  if (dataset.size() == before) {
    throw std::runtime_error(fmt::format("{}: no {}{}", fmt::join(inputs.paths, ", "), noun,
                                         missing.empty() ? "" : " but " + missing));
  }
  if (!missing.empty())
    warn(fmt::format("using {} {}; left out {}", with_commas(dataset.size() - before), noun,
                     missing));
  warn_of_similar_labels(dataset.names, labels_before);
  return dataset.size() - before;
}

}  // namespace flowsieve
