#include "daemon/dataplane/kernel_bridge.h"

#include <algorithm>
#include <stdexcept>

#include <fmt/format.h>

#include "daemon/journal/journal.h"

namespace flowsieve {
namespace {

constexpr std::chrono::milliseconds kWatchPause{250};

// Opening may reset a NIC, so what keeps failing is tried ever more rarely.
constexpr unsigned kMostPausesBetweenTries = 128;
constexpr std::chrono::minutes kSoundAfter{1};

void warn_of_traffic_control(const std::string& name) {
  try {
    const std::vector<std::string> found = Interface::find(name).traffic_control();
    if (found.empty()) return;
    log_warning(fmt::format(
        "the bridge bypasses what tc has on {}: {}; use the action \"limit\", or shape on another "
        "device",
        name, fmt::join(found, ", ")));
  } catch (const std::runtime_error& failure) {
    log_warning(fmt::format("cannot look for qdiscs on {}: {}", name, failure.what()));
  }
}

}  // namespace

// It outlives its sockets, and keeps their counts.
class KernelBridge::SidePort final : public Port {
 public:
  SidePort(KernelBridge& bridge, std::size_t side)
      : bridge_(bridge),
        side_(side),
        name_(Interface::find(bridge.options_.inputs[side]).name),
        lost_earlier_(bridge.options_.workers) {
    follow_bridge();
  }

  void follow_bridge() {
    for (unsigned worker = 0; worker < traits_.transmit_queues; ++worker) {
      const auto [waiting, lost] = unsent(worker);
      lost_earlier_[worker] = waiting + lost;
    }
    if (sockets_ != nullptr) missed_earlier_ += sockets_->missed();
    sockets_ = bridge_.in_use_ ? &bridge_.in_use_->side(side_) : nullptr;
    traits_ = sockets_ != nullptr ? sockets_->traits() : Traits{.receive_queues = 0};
  }

  unsigned receive(unsigned queue, Mbufs mbufs, Instant alive_at) override {
    sockets_->leases().renew(queue, alive_at);
    return sockets_->socket(queue).receive(mbufs);
  }

  unsigned transmit(unsigned queue, Mbufs mbufs) override {
    return sockets_->socket(queue).transmit(mbufs);
  }

  Unsent unsent(unsigned worker) override {
    Unsent frames = worker < traits_.transmit_queues ? sockets_->socket(worker).unsent() : Unsent{};
    frames.lost += lost_earlier_[worker];
    return frames;
  }

  int descriptor(unsigned queue) const override { return sockets_->socket(queue).descriptor(); }

  void hand_back() override {
    bridge_.watcher_.request_stop();
    if (sockets_ != nullptr) sockets_->leases().end();
  }

  PortReport report() override {
    return {.name = name_,
            .driver = "af_xdp",
            .queues = traits_.receive_queues,
            .up = !bridge_.at_fault_[side_] &&
                  InterfaceState::of(sockets_ != nullptr ? sockets_->name() : name_).carrier,
            .missed = missed_earlier_ + (sockets_ != nullptr ? sockets_->missed() : 0),
            .bypassed = bridge_.bypassed(side_),
            .mode = sockets_ != nullptr ? sockets_->mode() : "closed"};
  }

 private:
  KernelBridge& bridge_;
  std::size_t side_;
  std::string name_;
  SideSockets* sockets_ = nullptr;
  std::uint64_t missed_earlier_ = 0;
  std::vector<std::uint64_t> lost_earlier_;  // by worker
};

KernelBridge::KernelBridge(const BridgeSetup& setup, const DataplaneOptions& options)
    : setup_(setup), options_(options) {
  in_use_ = open();
}

Ports KernelBridge::make_ports() {
  Ports ports;
  for (std::size_t side = 0; side < ports_.size(); ++side) {
    auto port = std::make_unique<SidePort>(*this, side);
    ports_[side] = port.get();
    ports.push_back(std::move(port));
  }
  return ports;
}

std::unique_ptr<BridgeSockets> KernelBridge::open() {
  auto sockets = std::make_unique<BridgeSockets>(
      setup_.open({quirks_[0].least_queues, quirks_[1].least_queues}), options_.inputs, quirks_);
  install_kernel_paths();  // last, so that a start that fails leaves no path behind
  opened_at_ = std::chrono::steady_clock::now();
  for (std::size_t side = 0; side < known_.size(); ++side) {
    known_[side] = {.index = sockets->layout().sides[side].index, .mtu = sockets->layout().mtu};
    const SideSockets& served = sockets->side(side);
    log_notice(fmt::format("{}: AF_XDP in {} mode; queues: {} to receive, {} to transmit",
                           options_.inputs[side], served.mode(), served.traits().receive_queues,
                           served.traits().transmit_queues));
    warn_of_traffic_control(options_.inputs[side]);
  }
  return sockets;
}

void KernelBridge::install_kernel_paths() { count_bypassed_with(setup_.install_kernel_paths()); }

void KernelBridge::count_bypassed_with(const std::vector<Descriptor>& maps) {
  std::vector<BypassCounter> counters(maps.begin(), maps.end());
  const std::scoped_lock lock(mutex_);
  for (std::size_t side = 0; side < bypass_counters_.size(); ++side)
    bypassed_earlier_[side] += bypass_counters_[side].read();
  bypass_counters_.swap(counters);
}

std::uint64_t KernelBridge::bypassed(std::size_t side) {
  const std::scoped_lock lock(mutex_);
  return bypassed_earlier_[side] + (bypass_counters_.empty() ? 0 : bypass_counters_[side].read());
}

void KernelBridge::start_watching() {
  watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void KernelBridge::watch(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "bridge-watch");
  while (pause(stop)) {
    if (std::chrono::steady_clock::now() - opened_at_ > kSoundAfter) pauses_between_tries_ = 1;
    if (!interfaces_changed() && !sockets_failed()) continue;
    in_use_->end_leases();
    pause(stop);  // workers empty the rings now, and not while the control thread waits
    put_in_use(nullptr, stop);
    reopen(stop);
  }
}

bool KernelBridge::interfaces_changed() {
  bool changed = false;
  for (std::size_t side = 0; side < known_.size(); ++side) {
    const InterfaceState now =
        InterfaceState::of(present_name(options_.inputs[side], known_[side].index));
    const InterfaceState before = std::exchange(known_[side], now);
    if (now.index == before.index && now.mtu == before.mtu) continue;
    changed = true;
    pauses_between_tries_ = 1;
    if (now.index == before.index) {
      note_fault(side, fmt::format("now has an MTU of {}", now.mtu));
      continue;
    }
    count_bypassed_with({});
    quirks_[side] = {};
    if (before.index == 0) {
      log_notice(options_.inputs[side] + " is back");
    } else {
      note_fault(side, now.index == 0 ? "is gone" : "was deleted and made anew");
    }
  }
  return changed;
}

bool KernelBridge::sockets_failed() {
  for (std::size_t side = 0; side < known_.size(); ++side) {
    if (const auto fault = in_use_->side(side).find_fault(known_[side].carrier, quirks_[side])) {
      if (!interfaces_changed()) note_fault(side, *fault);  // a deletion may have been under way
      return true;
    }
  }
  return false;
}

void KernelBridge::note_fault(std::size_t side, const std::string& fault) {
  at_fault_[side] = true;
  log_warning(fmt::format("{} {}; {}", options_.inputs[side], fault,
                          bypass_counters_.empty()
                              ? "nothing crosses the bridge until both interfaces are set up again"
                              : "the kernel forwards without policy until the bridge is reopened"));
}

void KernelBridge::reopen(const std::stop_token& stop) {
  std::string last_failure;
  for (unsigned pauses = 1; pause(stop); ++pauses) {
    // An interface that has just changed is given time, since more steps of a script may follow.
    if (interfaces_changed() || known_[0].index == 0 || known_[1].index == 0) pauses = 0;
    if (pauses < pauses_between_tries_) continue;
    pauses = 0;
    pauses_between_tries_ = std::min(2 * pauses_between_tries_, kMostPausesBetweenTries);
    try {
      install_kernel_paths();  // first, so that traffic flows even if the rest fails
      put_in_use(open(), stop);
      if (!stop.stop_requested()) log_notice("the bridge is open again");
      return;
    } catch (const std::exception& failure) {
      if (std::exchange(last_failure, failure.what()) != failure.what())
        log_warning("the bridge stays closed for now: " + last_failure);
    }
  }
}

// The sockets that this replaces are closed here, which takes too long for the control thread.
void KernelBridge::put_in_use(std::unique_ptr<BridgeSockets> sockets, const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  offered_.swap(sockets);
  awaits_exchange_ = true;
  exchanged_.wait(lock, stop, [this] { return !awaits_exchange_; });
  offered_.swap(sockets);
}

void KernelBridge::exchange_sockets() {
  const std::scoped_lock lock(mutex_);
  in_use_.swap(offered_);
  for (SidePort* port : ports_) port->follow_bridge();
  if (in_use_) std::ranges::fill(at_fault_, false);
  awaits_exchange_ = false;
  exchanged_.notify_one();
}

bool KernelBridge::pause(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  exchanged_.wait_for(lock, stop, kWatchPause, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace flowsieve
