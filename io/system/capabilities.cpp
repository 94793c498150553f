#include "io/system/capabilities.h"

#include <atomic>
#include <csignal>
#include <filesystem>
#include <memory>
#include <type_traits>

#include <sys/capability.h>
#include <sys/prctl.h>

#include "io/system/posix.h"

namespace flowsieve {
namespace {

using Capabilities = std::unique_ptr<std::remove_pointer_t<cap_t>, ReleaseWith<cap_free>>;

// Safe in a signal handler. The ambient set empties with the inheritable one.
int confine_thread_to(cap_t capabilities) {
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ? -1 : cap_set_proc(capabilities);
}

}  // namespace

void drop_thread_capabilities(std::span<const int> kept) {
  const Capabilities held(cap_get_proc());
  const Capabilities left(cap_init());
  for (const cap_value_t capability : kept) {
    cap_flag_value_t permitted = CAP_CLEAR;
    cap_get_flag(held.get(), capability, CAP_PERMITTED, &permitted);
    cap_set_flag(left.get(), CAP_PERMITTED, 1, &capability, permitted);
    cap_set_flag(left.get(), CAP_EFFECTIVE, 1, &capability, permitted);
  }
  checked(confine_thread_to(left.get()), "cannot drop capabilities");
}

// A thread can only drop its own, so each is sent a signal whose handler does that. libpsx does the
// same, but Debian 12's misses threads that shared libraries start, which DPDK's all are.
void drop_all_capabilities() {
  drop_thread_capabilities();
  static std::atomic<cap_t> none;  // never freed, since a handler may run late
  none = cap_init();
  struct sigaction drop{};
  drop.sa_handler = [](int /*signal*/) { confine_thread_to(none); };
  drop.sa_flags = SA_RESTART;
  sigaction(SIGRTMIN, &drop, nullptr);
  for (const auto& thread : std::filesystem::directory_iterator("/proc/self/task")) {
    tgkill(getpid(), std::stoi(thread.path().filename()), SIGRTMIN);
  }
}

}  // namespace flowsieve
