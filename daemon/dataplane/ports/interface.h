// The kernel's network interfaces, in the calling thread's network namespace.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sys/socket.h>

#include "io/system/posix.h"

struct ifreq;

namespace flowsieve {

// These return as ioctl does.
int control_interface(const std::string& name, unsigned long command, ifreq& request);
int ethtool(const std::string& name, void* command);

// Zero if it cannot be read.
template <typename Value>
Value socket_option(const Descriptor& socket, int level, int name) {
  Value value{};
  socklen_t size = sizeof value;
  getsockopt(socket.get(), level, name, &value, &size);
  return value;
}

struct QueueCounts {
  unsigned receive = 1;
  unsigned transmit = 1;

  friend bool operator==(const QueueCounts&, const QueueCounts&) = default;
};

// As the driver reports them now. While the interface is down, it may report more than it will use.
QueueCounts queues_of(const std::string& interface);

std::optional<std::string> name_of_interface(int index);

// `name`, unless no interface has that and the one with this index was renamed.
std::string present_name(const std::string& name, int index);

// What a name stands for now. Without such an interface, the index is 0.
struct InterfaceState {
  static InterfaceState of(const std::string& name);
  static InterfaceState of(const std::string& name, int index);  // by its `present_name`

  int index = 0;
  unsigned mtu = 0;
  bool carrier = false;
};

// A network interface of the kernel, as it was when it was looked up.
struct Interface {
  // A veth's other end.
  struct Peer {
    int index = 0;
    std::optional<int> other_namespace;
  };

  // Throws if there is none of that name, with the names that there are.
  static Interface find(const std::string& name);

  std::string name;
  int index = 0;
  unsigned mtu = 0;
  bool ethernet = false;

  std::optional<Peer> peer;
  std::optional<std::string> address;  // one by which this host is reached

  // The qdiscs and tc filters that somebody has put on it, such as "qdisc htb". Filters of
  // `own_preference` are left out.
  std::vector<std::string> traffic_control(std::uint32_t own_preference) const;

  // Also makes it promiscuous.
  void bring_up() const;
};

}  // namespace flowsieve
