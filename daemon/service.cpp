#include "daemon/service.h"

#include <csignal>
#include <numeric>
#include <thread>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fmt/format.h>
#include <systemd/sd-daemon.h>

#include "daemon/assurance/warden.h"
#include "daemon/control/control_server.h"
#include "daemon/control/methods.h"
#include "daemon/control/metrics_server.h"
#include "daemon/control/mode_requests.h"
#include "daemon/export/ipfix_exporter.h"
#include "daemon/journal/journal.h"
#include "daemon/journal/standard_error.h"
#include "io/events/flow_text.h"

namespace flowsieve {
namespace {

constexpr std::array kHandledSignals{SIGTERM, SIGINT, SIGHUP, SIGUSR1};

// How long subscribers get to read the last events.
constexpr std::chrono::seconds kFarewell{1};

// Longer requests are parsed by the control thread, so that they cannot keep the socket's busy.
constexpr std::size_t kLongestQuickRequest = 2048;

// Clients that were closed may have left theirs behind.
constexpr std::size_t kMostWaitingRequests = 1024;
constexpr const char* kTooBusy = "too many requests are waiting; the daemon is busy or stuck";

void mask_signals(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : kHandledSignals) sigaddset(&signals, number);
  pthread_sigmask(how, &signals, nullptr);
}

void tell_manager_of_reload() {
  const auto now = std::chrono::floor<Duration>(std::chrono::steady_clock::now());
  sd_notify(0,
            fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now.time_since_epoch().count()).c_str());
}

// The calling thread becomes the control thread, which alone talks to the workers and may have to
// wait for them. The socket's thread waits for nothing: it takes signals, requests and `set_mode`.
class Service final : public Controls {
 public:
  // What is cheap to open comes first, so that a mistake there leaves the ports untouched. No
  // thread starts before the dataplane is made.
  explicit Service(Governor& governor) : governor_(governor) {
    const Outlets& outlets = settings().outlets;
    if (!outlets.socket.empty()) {
      control_.emplace(socket_io_, outlets.socket, [this](std::string line, Respond respond) {
        take_request(std::move(line), std::move(respond));
      });
    }
    if (outlets.metrics)
      metrics_.emplace(io_, *outlets.metrics, [this] { return metrics_text(status()); });
    if (!outlets.log.empty()) log_.emplace(outlets.log, replaying());
    if (outlets.ipfix) {
      ipfix_.emplace(*outlets.ipfix, fmt::format("{} {}", outlets.probe,
                                                 fmt::join(settings().dataplane.inputs, " ")));
    }
    warden_.emplace(io_, governor_, methods_,
                    [this](std::string event) { publisher_->announce(std::move(event)); });
    dataplane_.emplace(settings().dataplane);
    warden_->watch(*dataplane_);
    governor_.mode_setting().connect([this](bool on) { dataplane_->bypass(on); });
    governor_.govern([this](Plan plan) {
      warden_->overseer().follow(plan);
      dataplane_->install(std::move(plan));
    });
  }

  // Workers that stop wait for the publisher, so they must go first.
  ~Service() override {
    if (log_) log_->prepare_to_stop();
    dataplane_->stop();
    socket_io_.stop();
  }

  void run() {
    start();
    const auto work = boost::asio::make_work_guard(io_);
    io_.run();
    stop();
  }

  Governor& governor() override { return governor_; }
  Dataplane& dataplane() override { return *dataplane_; }
  Loader& loader() override { return loader_; }
  Status status() override;
  Loader::Change reload(const std::optional<std::string>& model) override;

 private:
  const Settings& settings() const { return governor_.active().settings; }
  bool replaying() const { return settings().dataplane.attachment == Attachment::kRead; }

  void start();
  void stop();
  void announce();
  void start_socket_thread();
  void take_request(std::string line, Respond respond);
  bool pass_to_control_thread(std::function<void()> request);
  void await_signal();
  void feed_watchdog(std::chrono::microseconds period);
  void watch_ports();
  void reopen_log();

  Governor& governor_;
  const std::chrono::system_clock::time_point started_ = std::chrono::system_clock::now();
  Methods methods_ = control_methods(*this);
  std::atomic<std::size_t> waiting_requests_ = 0;
  boost::asio::io_context socket_io_;
  boost::asio::io_context io_;
  boost::asio::signal_set signals_{socket_io_};
  Loader loader_{io_};
  boost::asio::steady_timer watchdog_{io_};
  boost::asio::steady_timer port_watch_{io_};
  std::optional<ControlServer> control_;
  std::optional<MetricsServer> metrics_;
  std::optional<EventLog> log_;
  std::optional<Dataplane> dataplane_;
  std::optional<IpfixExporter> ipfix_;
  std::optional<Warden> warden_;
  std::optional<Publisher> publisher_;
  std::optional<ModeRequests> mode_requests_;
  std::jthread socket_thread_;
};

void Service::start() {
  for (const int number : kHandledSignals) signals_.add(number);
  await_signal();
  mask_signals(SIG_BLOCK);  // in every thread but the socket's, since they would interrupt reads
  start_standard_error();
  if (log_) log_->start();
  std::vector<EventListener*> listeners{&warden_->overseer()};
  if (ipfix_) listeners.push_back(&*ipfix_);
  if (ipfix_ && replaying()) ipfix_->pace();
  publisher_.emplace(*dataplane_, governor_.catalog(), log_ ? &*log_ : nullptr,
                     control_ ? &*control_ : nullptr, std::move(listeners));
  governor_.verdicts().start();
  start_socket_thread();
  dataplane_->start([this] { io_.stop(); });
  if (std::uint64_t limit = 0; sd_watchdog_enabled(0, &limit) > 0) {
    feed_watchdog(std::chrono::microseconds(limit / 4));
  }
  watch_ports();
  announce();
  sd_notify(0, "READY=1");
}

void Service::start_socket_thread() {
  for (auto& [name, method] : methods_) {
    method = [this, method = method](const RpcCall& call) {
      if (!pass_to_control_thread([call, &method] { call.pass_to(method); }))
        throw std::runtime_error(kTooBusy);
    };
  }
  mode_requests_.emplace(governor_, socket_io_, io_);
  methods_["set_mode"] = [this](const RpcCall& call) {
    boost::asio::post(socket_io_, [this, call] {
      call.pass_to([this](const RpcCall& request) { mode_requests_->set_mode(request); });
    });
  };
  socket_thread_ = std::jthread([this] {
    pthread_setname_np(pthread_self(), "socket");
    mask_signals(SIG_UNBLOCK);
    socket_io_.run();
  });
}

void Service::take_request(std::string line, Respond respond) {
  if (line.size() <= kLongestQuickRequest)
    return answer_request(line, methods_, std::move(respond));
  const auto parse = [this, line = std::move(line), respond] {
    answer_request(line, methods_, respond);
  };
  if (!pass_to_control_thread(parse)) respond({error_line(RpcError::kRefused, kTooBusy)});
}

bool Service::pass_to_control_thread(std::function<void()> request) {
  if (waiting_requests_ >= kMostWaitingRequests) return false;
  ++waiting_requests_;
  boost::asio::post(io_, [this, request = std::move(request)] {
    --waiting_requests_;
    request();
  });
  return true;
}

void Service::announce() {
  const DataplaneOptions& options = settings().dataplane;
  std::string line = fmt::format("ready: {} {}, {} worker{}, model {} ({}), mode {}",
                                 kAttachments[index_of(options.attachment)].name,
                                 fmt::join(options.inputs, " and "), options.workers,
                                 options.workers == 1 ? "" : "s", governor_.active().model_id,
                                 governor_.active().model_source(), name_of(governor_.mode()));
  if (control_) line += ", socket " + settings().outlets.socket;
  if (metrics_) line += fmt::format(", metrics http://{}/metrics", to_string(metrics_->endpoint()));
  log_notice(line);
}

void Service::stop() {
  sd_notify(0, "STOPPING=1");
  watchdog_.cancel();
  port_watch_.cancel();
  loader_.stop();
  if (ipfix_) ipfix_->pace();
  dataplane_->stop();
  governor_.verdicts().finish();
  warden_->overseer().finish();
  publisher_->finish();
  if (log_) log_->finish();
  const auto deadline = std::chrono::steady_clock::now() + kFarewell;
  const auto sending = [&] { return (control_ && control_->sending()) || warden_->sending(); };
  while (sending() && std::chrono::steady_clock::now() < deadline) {
    io_.restart();
    io_.run_for(std::chrono::milliseconds{5});
  }

  const WorkerReport total = dataplane_->snapshot().total();
  const auto& dropped = total.counters.dropped;
  log_notice(fmt::format("stopped: {} packets, {} dropped, {} flows", total.counters.received,
                         std::reduce(dropped.begin(), dropped.end()), total.pipeline.flows_begun));
  if (ipfix_)
    log_notice(fmt::format("IPFIX: {} records sent, {} lost", ipfix_->sent(), ipfix_->lost()));
  dataplane_->throw_failures();
  if (replaying() && log_) log_->throw_failures();
}

void Service::await_signal() {
  signals_.async_wait([this](boost::system::error_code error, int number) {
    if (error) return;
    await_signal();
    if (number == SIGUSR1) return boost::asio::post(io_, [this] { reopen_log(); });
    if (number == SIGHUP)
      return boost::asio::post(io_, [this] { loader_.add(reload(std::nullopt)); });
    // The workers, and the control thread behind them, may be waiting for the log.
    if (log_) log_->prepare_to_stop();
    io_.stop();
  });
}

Loader::Change Service::reload(const std::optional<std::string>& model) {
  if (!model) reopen_log();
  const auto begin = [this, model] {
    tell_manager_of_reload();
    return governor_.reload(model);
  };
  const auto end = [this](const std::exception_ptr& failure) {
    try {
      if (failure) std::rethrow_exception(failure);
    } catch (const std::exception& cause) {
      governor_.note_failed_reload(cause.what());
    }
    sd_notify(0, "READY=1");
  };
  return {begin, end};
}

// A worker that is stuck keeps this from returning, and the service manager then restarts the
// daemon.
void Service::feed_watchdog(std::chrono::microseconds period) {
  dataplane_->await_progress();
  sd_notify(0, "WATCHDOG=1");
  watchdog_.expires_after(period);
  watchdog_.async_wait([this, period](boost::system::error_code error) {
    if (!error) feed_watchdog(period);
  });
}

void Service::watch_ports() {
  port_watch_.expires_after(std::chrono::milliseconds{250});
  port_watch_.async_wait([this](boost::system::error_code error) {
    if (error) return;
    dataplane_->watch_ports();
    watch_ports();
  });
}

void Service::reopen_log() {
  try {
    if (log_) log_->reopen();
  } catch (const std::system_error& failure) {
    log_warning(fmt::format("{}; events go on to the file that was open", failure.what()));
  }
}

Status Service::status() {
  const Deployment& active = governor_.active();
  Status status{.started = started_,
                .attachment = settings().dataplane.attachment,
                .mode = governor_.mode(),
                .enforcing = governor_.enforcing(),
                .warnings = governor_.warnings(),
                .model = {active.model_id, active.model_source()},
                .snapshot = dataplane_->snapshot(),
                .reloads = governor_.reloads(),
                .failed_reloads = governor_.failed_reloads(),
                .last_reload_succeeded = governor_.last_reload_succeeded(),
                .subscribers = control_ ? control_->subscribers() : 0,
                .events_lost_by_subscribers = control_ ? control_->events_lost() : 0,
                .events_lost_by_log = log_ ? log_->lost() : 0,
                .probe = settings().outlets.probe};
  status.assurance = warden_->report(status.snapshot.total().counters);
  if (ipfix_) status.ipfix = {ipfix_->sent(), ipfix_->lost()};
  if (const auto& previous = governor_.previous()) {
    status.previous_model = {previous->model_id, previous->model_source()};
  }
  const auto names = governor_.catalog().names();
  const std::vector<Treatment>& treatments = governor_.policy().treatments;
  for (std::size_t id = 0; id < names->classes.size(); ++id) {
    status.classes.push_back(
        {names->classes[id], id < treatments.size() ? treatments[id] : Treatment{}});
  }
  return status;
}

}  // namespace

void run_service(Governor& governor) {
  // A reader that leaves, a file that grows too large or an early reload must not end the process.
  for (const int number : {SIGPIPE, SIGXFSZ, SIGHUP, SIGUSR1}) std::signal(number, SIG_IGN);
  Service(governor).run();
}

}  // namespace flowsieve
