// A bridge between two of the kernel's interfaces, on AF_XDP sockets.
//
// DPDK's net_af_xdp would attach a program of its own that outlives the process, hides its sockets
// from a worker that wants to sleep, carries no jumbo frames, and misses most of its drops.
//
// A thread watches the interfaces, since even asking about one can take the kernel seconds. At any
// fault it leaves the traffic to the kernel, closes the sockets of both sides, and opens new ones.
#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "daemon/dataplane/bridge_sockets.h"

namespace flowsieve {

// What is public is for the control thread.
class KernelBridge {
 public:
  KernelBridge(const BridgeSetup& setup, const DataplaneOptions& options);

  // Once. They must not outlive this.
  Ports make_ports();

  void start_watching();

  // Whether the ports are to get other sockets, or none. The exchange is quick, and needs workers
  // that have left the ports and hold no packet.
  bool awaits_exchange() const {
    return awaits_exchange_ && !watcher_.get_stop_token().stop_requested();
  }
  void exchange_sockets();

 private:
  class SidePort;

  std::unique_ptr<BridgeSockets> open();
  void install_kernel_paths();
  void count_bypassed_with(const std::vector<Descriptor>& maps);
  std::uint64_t bypassed(std::size_t side);

  // For the watching thread.
  void watch(const std::stop_token& stop);
  bool interfaces_changed();
  bool sockets_failed();
  void note_fault(std::size_t side, const std::string& fault);
  void reopen(const std::stop_token& stop);
  void put_in_use(std::unique_ptr<BridgeSockets> sockets, const std::stop_token& stop);
  bool pause(const std::stop_token& stop);

  const BridgeSetup& setup_;
  const DataplaneOptions& options_;
  BySide<SidePort*> ports_{};
  BySide<std::atomic<bool>> at_fault_{};

  // The watching thread's own.
  BySide<InterfaceState> known_;
  BySide<SideQuirks> quirks_;
  std::chrono::steady_clock::time_point opened_at_;
  unsigned pauses_between_tries_ = 1;

  std::mutex mutex_;
  std::condition_variable_any exchanged_;
  std::atomic<bool> awaits_exchange_ = false;
  std::vector<BypassCounter> bypass_counters_;  // by side; none while the filters lead nowhere
  BySide<std::uint64_t> bypassed_earlier_{};
  std::unique_ptr<BridgeSockets> offered_;
  std::unique_ptr<BridgeSockets> in_use_;  // changes only while the watching thread waits for that

  std::jthread watcher_;
};

}  // namespace flowsieve
