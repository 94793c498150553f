#include "cli/commands/training_arguments.h"

#include <algorithm>

#include <fmt/core.h>

#include "models/tabular/table.h"
#include "models/training/candidate_features.h"

namespace flowsieve {
namespace {

std::vector<StageAxes> stage_axes_of(const TrainArguments& arguments) {
  std::vector<StageAxes> stages(arguments.stage_features.size());
  std::ranges::transform(arguments.stage_features, stages.begin(), parse_stage_axes);
  return stages;
}

std::vector<Look> looks_asked(const TrainArguments& arguments) {
  const std::vector<unsigned>& packets = arguments.packets;
  if (packets.empty()) return {kDefaultLooks.begin(), kDefaultLooks.end()};
  if (std::ranges::adjacent_find(packets, std::greater_equal{}) != packets.end())
    throw BadRequest("--packets takes the looks in rising order, each once, as in 6,16");
  return {packets.begin(), packets.end()};
}

}  // namespace

void add_limit_options(CLI::App& command, TrainArguments& arguments) {
  add_list(command, "--classes", arguments.classes, "The labels to name; by default all")
      ->delimiter(',')
      ->type_name("A,B,...");
  add_list(command, "--far", arguments.far,
           "Limit the share of other flows that get a class's name: 0.4% for every class, "
           "http=0.4% for one, tls:http=0.05% for tls called http")
      ->type_name("LIMIT");
  add_list(command, "--fdr", arguments.fdr,
           "Limit the share of a class's verdicts that are wrong; written as for --far")
      ->type_name("LIMIT");
  add_choice(command, "--rule", arguments.rule, kRules,
             "By default certified; published only meets the limits in training");
  command
      .add_option("--confidence", arguments.confidence, "For all limits together; by default 95%")
      ->type_name("PERCENT");
}

void add_feature_options(CLI::App& command, TrainArguments& arguments) {
  add_choice(command, "--window", arguments.window, kWindowKinds,
             "The first packets with payload (the default, if the input has them), or of any kind");
  command
      .add_option("--packets", arguments.packets,
                  "The looks: after how many packets a flow is judged; by default 6,16")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::Range(std::size_t{1}, kMaxWindowLength).description(""))
      ->type_name("N,...");
  add_list(command, "--features", arguments.features,
           "The pool to choose from: features' or columns' names, default, shape, published or all")
      ->delimiter(',')
      ->type_name("A,B,...");
  add_choice(command, "--selection", arguments.selection, kSelections,
             "For the Gaussian kernel: full (the default), smooth to ignore exact sizes, or none "
             "to keep the whole pool");
  command.add_option("--seed", arguments.seed, "For samples and splits; by default 1");
}

TrainOptions options_of(const TrainArguments& arguments) {
  TrainOptions options{.classes = arguments.classes,
                       .first = arguments.order,
                       .features = arguments.features,
                       .looks = looks_asked(arguments),
                       .stage_axes = stage_axes_of(arguments),
                       .kernel = arguments.kernel,
                       .selection = arguments.selection,
                       .vectors_per_point = arguments.vectors_per_point,
                       .rule = arguments.rule,
                       .confidence = parse_percent(arguments.confidence),
                       .full_windows = arguments.full_windows,
                       .seed = arguments.seed};
  if (!arguments.by_rhythm.empty()) options.by_rhythm = arguments.by_rhythm;
  if (options.confidence < 0.5) throw BadRequest("--confidence must be at least 50%");
  for (const auto& text : arguments.far) options.limits.push_back(parse_limit(Rate::kFar, text));
  for (const auto& text : arguments.fdr) options.limits.push_back(parse_limit(Rate::kFdr, text));
  if (arguments.large_bytes)
    options.large_flows = {*arguments.large_bytes, parse_percent(arguments.large_fdr)};
  return options;
}

TableNeeds columns_to_train_on(const TrainArguments& arguments) {
  const WindowSpec widest{arguments.window.value_or(WindowKind::kPackets),
                          looks_asked(arguments).back()};
  check_feature_words(arguments.features, widest);
  TableNeeds needs{.window_kind = arguments.window,
                   .window_length = widest.length,
                   .rhythm = true,
                   .features = with_stage_features(
                       candidate_features(arguments.features, widest, Kernel::kGaussian),
                       stage_axes_of(arguments)),
                   .bytes = arguments.large_bytes.has_value()};
  if (arguments.packets.empty()) {  // then any length will do
    needs.window_length = 1;
    for (Look length = 2; length <= widest.length; ++length) needs.later_looks.push_back(length);
  }
  return needs;
}

Dataset load_training_set(const TrainArguments& arguments, Inputs found, LookupKeys* keys) {
  const bool of_flows =
      !found.captures.empty() || is_flow_table(found.tables.front().first_bytes(kMaxRowBytes));
  if (!of_flows && (arguments.window || arguments.large_bytes || !arguments.packets.empty())) {
    throw BadRequest(
        fmt::format("--window, --packets and --large-flows are for flows, and {} has no column "
                    "packet1 or data1",
                    found.tables.front().path));
  }
  Dataset dataset = of_flows ? Dataset{} : table_dataset({});
  load_into(dataset, arguments.inputs, std::move(found),
            of_flows ? columns_to_train_on(arguments) : TableNeeds{}, keys);
  return dataset;
}

}  // namespace flowsieve
