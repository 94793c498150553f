#pragma once

#include <cstdint>
#include <string>
#include <thread>

#include "daemon/dataplane/ports/port.h"

namespace flowsieve {

// What DPDK's memory is sized for: the buffers in each queue of a device, at most.
inline constexpr unsigned kMostReceiveBuffers = 8192;
inline constexpr unsigned kTransmitDescriptors = 1024;

enum class PortKind : std::uint8_t { kInterface, kPci, kVirtual };

PortKind kind_of_port(const std::string& name);

// A DPDK device's name, without the arguments that may follow it.
inline std::string device_of(const std::string& port) { return port.substr(0, port.find(',')); }

// DPDK's environment, which starts once in a process. It shares no file with other processes, and
// takes huge pages only for PCI devices.
class Eal {
 public:
  explicit Eal(const PortOptions& options);
  ~Eal();
  Eal(const Eal&) = delete;
  Eal& operator=(const Eal&) = delete;
};

// Starts a thread that has a name, and its own cache in every pool of buffers.
std::jthread start_dpdk_thread(std::string name, std::function<void(const std::stop_token&)> body);

}  // namespace flowsieve
