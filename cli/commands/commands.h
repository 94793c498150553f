// The commands of `flowsieve`, and what several of them share. Each has a file that holds its
// arguments, its work, and the `add_` function that puts it on the command line.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include "io/system/output_file.h"
#include "models/chain/model_file.h"

namespace flowsieve {

void add_classify(CLI::App& app);
void add_extract(CLI::App& app);
void add_train(CLI::App& app);
void add_evaluate(CLI::App& app);
void add_compare(CLI::App& app);
void add_show(CLI::App& app);
void add_ctl_commands(CLI::App& app);
void add_audit(CLI::App& app);

// Gives a new command, and the arguments that its options fill in before `run` is called.
template <typename Arguments>
std::pair<CLI::App&, Arguments&> add_command(CLI::App& app, const char* name, const char* purpose,
                                             void (*run)(const Arguments&)) {
  const auto arguments = std::make_shared<Arguments>();
  return {*app.add_subcommand(name, purpose)->callback([=] { run(*arguments); }), *arguments};
}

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
inline CLI::Option* add_list(CLI::App& command, const std::string& name,
                             std::vector<std::string>& target, const std::string& help) {
  return command.add_option(name, target, help)->allow_extra_args(false);
}

inline Model chosen_model(const std::string& path) {
  return path.empty() ? shipped_model() : read_model(path);
}

inline void print_result(std::string_view text) {
  OutputFile out("");
  out.write(text);
  out.commit();
}

}  // namespace flowsieve
