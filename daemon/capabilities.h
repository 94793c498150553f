#pragma once

#include <array>

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace flowsieve {

// For the calling thread, and those that it starts. Fails with -1 and `errno`. The ambient set
// empties with the permitted one. Without new privileges, exec restores nothing.
inline int drop_thread_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return -1;
  return static_cast<int>(syscall(SYS_capset, &header, &none));
}

}  // namespace flowsieve
