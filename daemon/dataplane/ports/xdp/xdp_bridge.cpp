#include "daemon/dataplane/ports/xdp/xdp_bridge.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <stdexcept>
#include <thread>

#include <fmt/format.h>

#include "daemon/dataplane/ports/doorbell.h"
#include "daemon/dataplane/ports/xdp/bridge_sockets.h"
#include "daemon/journal/journal.h"

namespace flowsieve {
namespace {

constexpr std::chrono::milliseconds kWatchPause{250};

// Opening may reset a NIC, so what keeps failing is tried ever more rarely. A bridge that stays
// open for a while starts afresh.
constexpr unsigned kMostPausesBetweenTries = 128;
constexpr std::chrono::minutes kHealthyAfter{1};

void warn_of_traffic_control(const std::string& name) {
  try {
    const std::vector<std::string> found = Interface::find(name).traffic_control(kFilterPreference);
    if (found.empty()) return;
    log_warning(fmt::format(
        "the bridge bypasses what tc has on {}: {}; use the action \"limit\", or shape on another "
        "device",
        name, fmt::join(found, ", ")));
  } catch (const std::runtime_error& failure) {
    log_warning(fmt::format("cannot look for qdiscs on {}: {}", name, failure.what()));
  }
}

// What both ports share. The public part is for the control thread.
class XdpBridge {
 public:
  XdpBridge(const BridgeSetup& setup, const PortOptions& options)
      : setup_(setup), options_(options) {
    in_use_ = open();
  }

  // `listener` is told of the sockets in use, now and at each exchange.
  void subscribe(std::function<void(BridgeSockets*)> listener) {
    listeners_.emplace_back(std::move(listener))(in_use_.get());
  }

  void start_watching() {
    watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  }
  void stop_watching() { watcher_.request_stop(); }

  // Whether the ports are to get other sockets, or none. The exchange is quick, and needs workers
  // that have left the ports and hold no packet.
  bool awaits_exchange() const {
    return awaits_exchange_ && !watcher_.get_stop_token().stop_requested();
  }

  void exchange_sockets() {
    const std::scoped_lock lock(mutex_);
    in_use_.swap(offered_);
    for (const auto& listener : listeners_) listener(in_use_.get());
    if (in_use_) std::ranges::fill(at_fault_, false);
    awaits_exchange_ = false;
    exchanged_.notify_one();
  }

  bool at_fault(std::size_t side) const { return at_fault_[side]; }

  std::uint64_t bypassed(std::size_t side) {
    const std::scoped_lock lock(mutex_);
    return bypassed_earlier_[side] + (bypass_counters_.empty() ? 0 : bypass_counters_[side].read());
  }

 private:
  std::unique_ptr<BridgeSockets> open() {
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

  void install_kernel_paths() { count_bypassed_with(setup_.install_kernel_paths()); }

  void count_bypassed_with(const std::vector<Descriptor>& maps) {
    std::vector<BypassCounter> counters(maps.begin(), maps.end());
    const std::scoped_lock lock(mutex_);
    for (std::size_t side = 0; side < bypass_counters_.size(); ++side)
      bypassed_earlier_[side] += bypass_counters_[side].read();
    bypass_counters_.swap(counters);
  }

  // The rest is for the watching thread.

  void watch(const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "bridge-watch");
    while (pause(stop)) {
      if (std::chrono::steady_clock::now() - opened_at_ > kHealthyAfter) pauses_between_tries_ = 1;
      if (!interfaces_changed() && !sockets_failed()) continue;
      in_use_->end_leases();
      pause(stop);  // workers empty the rings now, and not while the control thread waits
      put_in_use(nullptr, stop);
      reopen(stop);
    }
  }

  bool interfaces_changed() {
    bool changed = false;
    for (std::size_t side = 0; side < known_.size(); ++side) {
      const InterfaceState now = InterfaceState::of(options_.inputs[side], known_[side].index);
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

  bool sockets_failed() {
    for (std::size_t side = 0; side < known_.size(); ++side) {
      if (const auto fault = in_use_->side(side).find_fault(known_[side].carrier, quirks_[side])) {
        if (!interfaces_changed()) note_fault(side, *fault);  // a deletion may have been under way
        return true;
      }
    }
    return false;
  }

  void note_fault(std::size_t side, const std::string& fault) {
    at_fault_[side] = true;
    log_warning(
        fmt::format("{} {}; {}", options_.inputs[side], fault,
                    bypass_counters_.empty()
                        ? "nothing crosses the bridge until both interfaces are set up again"
                        : "the kernel forwards without policy until the bridge is reopened"));
  }

  void reopen(const std::stop_token& stop) {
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
  void put_in_use(std::unique_ptr<BridgeSockets> sockets, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    offered_.swap(sockets);
    awaits_exchange_ = true;
    exchanged_.wait(lock, stop, [this] { return !awaits_exchange_; });
    offered_.swap(sockets);
  }

  bool pause(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    exchanged_.wait_for(lock, stop, kWatchPause, [] { return false; });
    return !stop.stop_requested();
  }

  const BridgeSetup& setup_;
  const PortOptions& options_;
  std::vector<std::function<void(BridgeSockets*)>> listeners_;
  BySide<std::atomic<bool>> at_fault_{};

  // The watching thread's own.
  BySide<InterfaceState> known_;
  BySide<SideQuirks> quirks_;
  std::chrono::steady_clock::time_point opened_at_;
  unsigned pauses_between_tries_ = 1;

  std::mutex mutex_;
  std::condition_variable_any exchanged_;
  std::atomic<bool> awaits_exchange_ = false;
  std::vector<BypassCounter> bypass_counters_;  // by side; none while nothing crosses
  BySide<std::uint64_t> bypassed_earlier_{};
  std::unique_ptr<BridgeSockets> offered_;
  std::unique_ptr<BridgeSockets> in_use_;  // changes only while the watching thread waits for that

  std::jthread watcher_;
};

// One side of the bridge. It outlives its sockets, and keeps their counts.
class SidePort final : public Port {
 public:
  SidePort(std::shared_ptr<XdpBridge> bridge, std::size_t side, const PortOptions& options)
      : bridge_(std::move(bridge)),
        side_(side),
        name_(Interface::find(options.inputs[side]).name),
        lost_earlier_(options.workers) {
    bridge_->subscribe([this](BridgeSockets* sockets) { use(sockets); });
  }

  // Null while the bridge is closed. The sockets before must still be open.
  void use(BridgeSockets* sockets) {
    for (unsigned worker = 0; worker < traits_.transmit_queues; ++worker) {
      const auto [waiting, lost] = unsent(worker);
      lost_earlier_[worker] = waiting + lost;
    }
    if (sockets_ != nullptr) missed_earlier_ += sockets_->missed();
    sockets_ = sockets != nullptr ? &sockets->side(side_) : nullptr;
    traits_ = sockets_ != nullptr ? sockets_->traits() : Traits{.receive_queues = 0};
  }

  void receive(unsigned queue, Burst& burst, const Now& now) override {
    sockets_->leases().renew(queue, now.all_alive_at + kLongestSilence);
    burst.size = sockets_->socket(queue).receive(burst.mbufs);
    fill_frames(burst, traits_, now);
  }

  unsigned transmit(unsigned queue, Mbufs mbufs) override {
    return sockets_->socket(queue).transmit(mbufs);
  }

  Unsent unsent(unsigned worker) override {
    Unsent frames = worker < traits_.transmit_queues ? sockets_->socket(worker).unsent() : Unsent{};
    frames.lost += lost_earlier_[worker];
    return frames;
  }

  bool notify(unsigned queue, Doorbell& doorbell) override {
    doorbell.watch(sockets_->socket(queue).descriptor());
    return true;
  }

  void start(const std::function<void()>& /*on_end*/) override {
    if (side_ == 0) bridge_->start_watching();
  }

  bool watch() override { return bridge_->awaits_exchange(); }
  void reconfigure() override { bridge_->exchange_sockets(); }

  void stop() override {
    bridge_->stop_watching();
    if (sockets_ != nullptr) sockets_->leases().end();
  }

  std::optional<PortReport> report() override {
    const bool open = sockets_ != nullptr;
    return PortReport{.name = name_,
                      .driver = "af_xdp",
                      .queues = traits_.receive_queues,
                      .up = !bridge_->at_fault(side_) &&
                            InterfaceState::of(open ? sockets_->name() : name_).carrier,
                      .missed = missed_earlier_ + (open ? sockets_->missed() : 0),
                      .bypassed = bridge_->bypassed(side_),
                      .mode = open ? sockets_->mode() : "closed"};
  }

 private:
  std::shared_ptr<XdpBridge> bridge_;
  std::size_t side_;
  std::string name_;
  SideSockets* sockets_ = nullptr;
  std::uint64_t missed_earlier_ = 0;
  std::vector<std::uint64_t> lost_earlier_;  // by worker
};

}  // namespace

Ports open_xdp_bridge(const BridgeSetup& setup, const PortOptions& options) {
  const auto bridge = std::make_shared<XdpBridge>(setup, options);
  Ports ports;
  for (const std::size_t side : {0, 1})
    ports.push_back(std::make_unique<SidePort>(bridge, side, options));
  return ports;
}

}  // namespace flowsieve
