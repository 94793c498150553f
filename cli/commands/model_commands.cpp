#include "cli/commands/model_commands.h"

#include <CLI/CLI.hpp>

#include "cli/commands/compare.h"
#include "cli/commands/evaluate.h"
#include "cli/commands/show.h"
#include "cli/commands/train.h"

namespace flowsieve {
namespace {

// An option whose value is a name from one of our tables.
template <typename Target, typename Table>
void add_choice(CLI::App& command, const std::string& name, Target& target, const Table& table,
                const std::string& help) {
  std::vector<std::string> names;
  names.reserve(table.size());
  for (const auto& row : table) names.emplace_back(row.name);
  command
      .add_option_function<std::string>(
          name,
          [&](const std::string& text) {
            const auto chosen = *find_named(table, text);
            target = chosen;
          },
          help)
      ->check(CLI::IsMember(names));
}

// Takes one value each time, so that an INPUT may follow it.
CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& target,
                      const std::string& help) {
  return command.add_option(name, target, help)->allow_extra_args(false);
}

void add_labelled_inputs(CLI::App& command, LabelledInputs& inputs) {
  command.add_option("INPUT", inputs.paths, "Labelled tables, captures, folders of them, or -")
      ->required();
  command
      .add_option("--label", inputs.label, "How to label captures, as for extract; by default dpi")
      ->type_name("dpi|folder|FILE");
}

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

void add_large_flow_options(CLI::App& command, TrainArguments& arguments) {
  CLI::Option* large =
      command
          .add_option("--large-flows", arguments.large_bytes,
                      "Add a stage that marks flows which will exceed this, such as 100kB")
          ->transform(CLI::AsSizeValue(/*kb_is_1000=*/true).description(""))
          ->type_name("SIZE");
  command.add_option("--large-fdr", arguments.large_fdr, "That stage's FDR limit; by default 20%")
      ->type_name("PERCENT")
      ->needs(large);
}

void add_feature_options(CLI::App& command, TrainArguments& arguments) {
  add_choice(command, "--window", arguments.window, kWindowKinds,
             "The first packets (the default, if the input has them), or the first with payload");
  command.add_option("--packets", arguments.packets, "The window's length; by default 6")
      ->check(CLI::Range(std::size_t{1}, kMaxWindowLength));
  add_list(command, "--features", arguments.features,
           "The pool to choose from: features' or columns' names, default, shape, published or all")
      ->delimiter(',')
      ->type_name("A,B,...");
  add_choice(command, "--selection", arguments.selection, kSelections,
             "For the Gaussian kernel: full (the default), smooth to ignore exact sizes, or none "
             "to keep the whole pool");
  command.add_option("--seed", arguments.seed, "For samples and splits; by default 1");
}

void add_train(CLI::App& app) {
  const auto arguments = std::make_shared<TrainArguments>();
  CLI::App& command = *app.add_subcommand("train", "Train a model, and certify its error limits");
  add_labelled_inputs(command, arguments->inputs);
  command.add_option("-o,--output", arguments->output, "The model to write")
      ->type_name("FILE")
      ->required();
  add_limit_options(command, *arguments);
  add_large_flow_options(command, *arguments);
  add_list(command, "--tune-on", arguments->tune_on,
           "Choose features and settings by these flows, instead of by a share of the INPUTs")
      ->type_name("INPUT");
  add_list(command, "--certify-on", arguments->certify_on,
           "Certify the limits on these flows, instead of on a share of the INPUTs")
      ->type_name("INPUT");
  command.add_flag("--full-windows", arguments->full_windows,
                   "Certify each limit also over the flows that fill their window");
  command
      .add_option("--vectors-per-point", arguments->vectors_per_point,
                  "How many support vectors a point of recall is worth; by default 1000, and "
                  "fewer give faster verdicts")
      ->check(CLI::Range(1, 1'000'000).description(""));
  add_choice(command, "--kernel", arguments->kernel, kKernels,
             "By default gaussian; match tells many apps apart on one network");
  add_feature_options(command, *arguments);
  add_list(command, "--order", arguments->order,
           "Begin the chain with these classes; by default training chooses the order")
      ->delimiter(',')
      ->type_name("A,B,...");
  add_list(command, "--stage-features", arguments->stage_features,
           "Give one class's stage features of its own, each with a weight: dns=data1*2,growth")
      ->type_name("CLASS=A,B*WEIGHT,...");
  command.callback([arguments] { train(*arguments); });
}

void add_evaluate(CLI::App& app) {
  const auto arguments = std::make_shared<EvaluateArguments>();
  CLI::App& command =
      *app.add_subcommand("evaluate", "Score a model on labelled flows, and check its limits");
  add_labelled_inputs(command, arguments->inputs);
  command.add_option("--model", arguments->model, "Instead of the shipped model")
      ->type_name("FILE");
  add_choice(command, "--by", arguments->by, kPeriodKinds, "Also score each period by itself");
  command.add_option("--format", arguments->format, "By default table")
      ->check(CLI::IsMember({"table", "json"}));
  command.add_option("--report", arguments->report, "Also write a page with plots")
      ->type_name("FILE.html");
  command.callback([arguments] { evaluate(*arguments); });
}

void add_compare(CLI::App& app) {
  const auto arguments = std::make_shared<CompareArguments>();
  CLI::App& command =
      *app.add_subcommand("compare", "Score the chain beside the standard methods, on your data");
  add_labelled_inputs(command, arguments->training.inputs);
  add_list(command, "--test", arguments->test, "By default the latest 40% of each label")
      ->type_name("INPUT");
  command.add_option("--format", arguments->format, "By default table")
      ->check(CLI::IsMember({"table", "json"}));
  command.add_option("--report", arguments->report, "Also write a page")->type_name("FILE.html");
  add_list(command, "--methods", arguments->methods, "By default all that apply")
      ->delimiter(',')
      ->type_name("A,B,...");
  command
      .add_option(
          "--sample", arguments->sample,
          "Train every method on this many rows; by default, on what it can in some seconds")
      ->check(CLI::Range(500, 1'000'000'000));
  add_limit_options(command, arguments->training);
  add_choice(command, "--kernel", arguments->kernel, kKernels,
             "The chain's; by default gaussian, or match for over six classes");
  add_feature_options(command, arguments->training);
  command.callback([arguments] { compare(*arguments); });
}

void add_show(CLI::App& app) {
  const auto path = std::make_shared<std::string>();
  CLI::App& command = *app.add_subcommand("show", "Describe a model and its certificate");
  command.add_option("MODEL", *path, "By default the shipped model");
  command.callback([path] { show(*path); });
}

}  // namespace

void add_model_commands(CLI::App& app) {
  add_train(app);
  add_evaluate(app);
  add_compare(app);
  add_show(app);
}

}  // namespace flowsieve
