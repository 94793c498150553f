#include "daemon/dataplane/privileges.h"

#include <array>
#include <atomic>

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "daemon/dataplane/eal.h"
#include "daemon/posix.h"

namespace flowsieve {

void drop_capabilities() {
  static std::atomic<int> error = 0;
  // The ambient set empties with the permitted one. Without new privileges, exec restores nothing.
  const auto drop_in_this_thread = [] {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || syscall(SYS_capset, &header, &none) != 0) {
      error = errno;
    }
  };
  Eal::run_on_own_thread(drop_in_this_thread);
  drop_in_this_thread();
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot drop capabilities");
}

}  // namespace flowsieve
