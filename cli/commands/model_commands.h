#pragma once

namespace CLI {
class App;
}

namespace flowsieve {

// Adds `train`, `evaluate` and `show`.
void add_model_commands(CLI::App& app);

}  // namespace flowsieve
