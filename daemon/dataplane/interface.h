#pragma once

#include <optional>
#include <string>
#include <vector>

namespace flowsieve {

struct QueueCounts {
  unsigned receive = 1;
  unsigned transmit = 1;

  friend bool operator==(const QueueCounts&, const QueueCounts&) = default;
};

// As the driver reports them now. While the interface is down, it may report more than it will use.
QueueCounts queues_of(const std::string& interface);

// `name`, unless no interface has that and the one with this index was renamed.
std::string present_name(const std::string& name, int index);

// What a name stands for now. Without such an interface, the index is 0.
struct InterfaceState {
  static InterfaceState of(const std::string& name);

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

  bool has_carrier() const { return InterfaceState::of(name).carrier; }

  // The qdiscs and tc filters that somebody has put on it, such as "qdisc htb".
  std::vector<std::string> traffic_control() const;

  // Also makes it promiscuous.
  void bring_up() const;

  // Those that merge or alter frames.
  void turn_off_offloads() const;
};

}  // namespace flowsieve
