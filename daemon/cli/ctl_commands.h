#pragma once

namespace CLI {
class App;
}

namespace flowsieve {

void add_ctl_commands(CLI::App& app);

}  // namespace flowsieve
