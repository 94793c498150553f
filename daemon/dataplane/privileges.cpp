#include "daemon/dataplane/privileges.h"

#include <csignal>
#include <filesystem>

#include "io/system/capabilities.h"
#include "io/system/posix.h"

namespace flowsieve {

// A thread can only drop its own, so the others are sent a signal whose handler does that.
void drop_capabilities() {
  checked(drop_thread_capabilities(), "cannot drop capabilities");
  struct sigaction drop{};
  drop.sa_handler = [](int /*signal*/) { drop_thread_capabilities(); };
  drop.sa_flags = SA_RESTART;
  sigaction(SIGRTMIN, &drop, nullptr);
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    tgkill(getpid(), std::stoi(thread.path().filename()), SIGRTMIN);
  }
}

}  // namespace flowsieve
