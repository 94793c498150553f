#pragma once

#include <optional>
#include <string>

namespace flowsieve {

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
  unsigned queues = 1;
  bool ethernet = false;

  std::optional<Peer> peer;
  std::optional<std::string> address;  // one by which this host is reached

  bool has_carrier() const;

  // Brings it up, makes it promiscuous, and turns off the offloads that merge or alter frames.
  void make_transparent() const;
};

}  // namespace flowsieve
