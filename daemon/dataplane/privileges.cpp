#include "daemon/dataplane/privileges.h"

#include <array>
#include <csignal>
#include <filesystem>

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "daemon/posix.h"

namespace flowsieve {
namespace {

// The ambient set empties with the permitted one. Without new privileges, exec restores nothing.
int drop_in_this_thread() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  return static_cast<int>(syscall(SYS_capset, &header, &none));
}

}  // namespace

// A thread can only drop its own, so the others are sent a signal whose handler does that.
void drop_capabilities() {
  checked(drop_in_this_thread(), "cannot drop capabilities");
  struct sigaction drop{};
  drop.sa_handler = [](int /*signal*/) { drop_in_this_thread(); };
  drop.sa_flags = SA_RESTART;
  sigaction(SIGRTMIN, &drop, nullptr);
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    tgkill(getpid(), std::stoi(thread.path().filename()), SIGRTMIN);
  }
}

}  // namespace flowsieve
