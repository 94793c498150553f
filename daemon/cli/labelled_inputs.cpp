#include "daemon/cli/labelled_inputs.h"

#include <fmt/format.h>

#include "daemon/cli/replay_progress.h"
#include "daemon/offline/extract.h"
#include "models/evaluation/wording.h"

namespace flowsieve {
namespace {

// The first table settles the window for the rest.
void read_into(Dataset& dataset, TableNeeds& needs, const std::string& name,
               const std::function<void(const TextSink&)>& produce) {
  FlowTableReader reader(name, needs, [&](const FlowRow& row) {
    dataset.window = reader.window();
    add_flow(dataset, row);
  });
  produce([&](std::string_view text) { reader.feed(text); });
  reader.finish();
  needs.window_kind = reader.window().kind;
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

Dataset load_dataset(const LabelledInputs& inputs, TableNeeds needs) {
  needs.label = true;
  Inputs found = find_inputs(inputs.paths, warn);
  Dataset dataset = flow_dataset();
  for (const Input& table : found.tables) {
    read_into(dataset, needs, table.path, [&](const TextSink& sink) { table.read_text(sink); });
  }
  if (!found.captures.empty()) {
    Replay replay(std::move(found.captures), warn);
    const auto labeller = make_labeller(inputs.label);
    read_into(dataset, needs, "the captures' flow table", [&](const TextSink& sink) {
      extract_table(replay, labeller.get(), sink, replay_progress("Extracting"));
      replay.throw_failures();
    });
  }

  const std::string missing = left_out(dataset);
  if (dataset.size() == 0) {
    throw std::runtime_error(fmt::format("{}: no flows{}", fmt::join(inputs.paths, ", "),
                                         missing.empty() ? "" : " but " + missing));
  }
  if (!missing.empty()) warn(fmt::format("using {} flows; left out {}", with_commas(dataset.size()), missing));
  return dataset;
}

}  // namespace flowsieve
