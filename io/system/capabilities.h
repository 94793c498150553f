#pragma once

#include <array>
#include <cstdint>

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace flowsieve {

// For the calling thread, and those that it starts: all but those with a bit in `kept`. Fails with
// -1 and `errno`. The ambient set empties with the inheritable one. Without new privileges, exec
// restores nothing.
inline int drop_thread_capabilities(std::uint64_t kept = 0) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  if (syscall(SYS_capget, &header, &sets) != 0) return -1;
  for (__user_cap_data_struct& set : sets) {
    const auto left = static_cast<std::uint32_t>(set.permitted & kept);
    set = {.effective = left, .permitted = left, .inheritable = 0};
    kept >>= 32;
  }
  return static_cast<int>(syscall(SYS_capset, &header, &sets));
}

}  // namespace flowsieve
