#include "cli/commands/labelled_inputs.h"

#include <map>

#include <fmt/format.h>

#include "cli/labels/extract.h"
#include "cli/reports/replay_progress.h"
#include "models/dataset/cell_values.h"
#include "models/dataset/table_reader.h"
#include "models/evaluation/wording.h"
#include "models/tabular/table.h"

namespace flowsieve {
namespace {

// The first table settles the window for the rest.
void read_into(Dataset& dataset, TableNeeds& needs, const LoadHooks& hooks, const std::string& name,
               const std::function<void(const TextSink&)>& produce) {
  FlowTableReader reader(name, needs, [&](const FlowRow& row) {
    dataset.window = reader.window();
    const std::size_t before = dataset.size();
    add_flow(dataset, row);
    hooks.on_row(reader.csv(), row.cells, dataset.size() > before);
  });
  produce([&](std::string_view text) { reader.feed(text); });
  reader.finish();
  needs.window_kind = reader.window().kind;
}

// The first table settles the columns for the rest.
void read_other_table(Dataset& dataset, TableNeeds needs, const LoadHooks& hooks,
                      const Input& table) {
  if (needs.columns.empty()) {
    for (const std::string& name : dataset.columns)
      needs.columns.push_back({name, /*takes_text=*/true});
  }
  TableReader reader(table.path, needs, [&](const TableRow& row) {
    if (dataset.columns.empty()) dataset = table_dataset(reader.columns());
    add_row(dataset, row);
    hooks.on_row(reader.csv(), row.cells, !row.label.empty());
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

bool holds_flows(const Inputs& inputs) {
  return !inputs.captures.empty() || is_flow_table(inputs.tables.front().opening(kMaxRowBytes));
}

Dataset load_dataset(const LabelledInputs& inputs, Inputs found, Dataset dataset, TableNeeds needs,
                     const LoadHooks& hooks) {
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
    if (dataset.texts) {
      read_other_table(dataset, needs, hooks, table);
    } else {
      read_into(dataset, needs, hooks, table.path,
                [&](const TextSink& sink) { table.read_text(sink); });
    }
  }
  if (!found.captures.empty()) {
    Replay replay(std::move(found.captures), warn);
    const auto labeller = hooks.labeller(inputs.label);
    read_into(dataset, needs, hooks, "the captures' flow table", [&](const TextSink& sink) {
      extract_table(replay, labeller.get(), sink, replay_progress("Extracting"));
      replay.throw_failures();
    });
  }

  const std::string_view noun = dataset.texts ? "rows" : "flows";
  const std::string missing = left_out(dataset);
  if (dataset.size() == before) {
    throw std::runtime_error(fmt::format("{}: no {}{}", fmt::join(inputs.paths, ", "), noun,
                                         missing.empty() ? "" : " but " + missing));
  }
  if (!missing.empty())
    warn(fmt::format("using {} {}; left out {}", with_commas(dataset.size() - before), noun,
                     missing));
  warn_of_similar_labels(dataset.names, labels_before);
  return dataset;
}

}  // namespace flowsieve
