#pragma once

#include <optional>
#include <string>

namespace flowsieve {

// Replaces a file that outlives the daemon, in one step, or removes it if there is no `text`. An
// empty path keeps nothing. Returns a warning if it fails.
std::optional<std::string> save_state(const std::string& path,
                                      const std::optional<std::string>& text);

// Waits until the last save would survive a power cut too.
void sync_state(const std::string& path);

}  // namespace flowsieve
