#pragma once

namespace CLI {
class App;
}

namespace flowsieve {

void add_ctl_commands(CLI::App& app);
void add_audit_command(CLI::App& app);

}  // namespace flowsieve
