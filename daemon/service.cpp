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

#include "daemon/control/methods.h"
#include "daemon/control/metrics_server.h"
#include "daemon/control/mode_requests.h"
#include "daemon/journal/journal.h"
#include "io/events/flow_text.h"

namespace flowsieve {
namespace {

constexpr std::array kHandledSignals{SIGTERM, SIGINT, SIGHUP, SIGUSR1};

// How long subscribers get to read the last events.
constexpr std::chrono::seconds kLastEventsPatience{1};

// Longer requests are parsed by the control thread, so that they cannot hold up a bypass.
constexpr std::size_t kLongestQuickRequest = 2048;

// A client has one request under way at most, but a client that was closed leaves its own behind.
constexpr std::size_t kMostWaitingRequests = 1024;
constexpr const char* kTooBusy = "too many requests are waiting; the daemon is busy or stuck";

void mask_signals(int how) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : kHandledSignals) sigaddset(&signals, number);
  pthread_sigmask(how, &signals, nullptr);
}

void notify_reloading() {
  const auto now = std::chrono::floor<Duration>(std::chrono::steady_clock::now());
  sd_notify(0,
            fmt::format("RELOADING=1\nMONOTONIC_USEC={}", now.time_since_epoch().count()).c_str());
}

template <typename Part>
Part* or_null(std::optional<Part>& part) {
  return part ? &*part : nullptr;
}

// Runs `step` after each period, until the timer is cancelled.
void repeat(boost::asio::steady_timer& timer, Duration period, std::function<void()> step) {
  timer.expires_after(period);
  timer.async_wait([&timer, period, step = std::move(step)](boost::system::error_code error) {
    if (error) return;
    step();
    repeat(timer, period, step);
  });
}

// The calling thread becomes the control thread, which alone talks to the workers and may have to
// wait for them. The socket's thread waits for nothing: it takes signals, requests and `set_mode`.
class Service {
 public:
  explicit Service(DeploymentManager& deployments);

  // Workers that stop wait for the publisher, so they must go first.
  ~Service() {
    if (parts_.log) parts_.log->prepare_to_stop();
    parts_.dataplane->stop();
    socket_io_.stop();
  }

  void run() {
    start();
    const auto work = boost::asio::make_work_guard(io_);
    io_.run();
    stop();
  }

 private:
  const Settings& settings() const { return deployments_.active().settings; }
  bool replaying() const { return settings().dataplane.attachment == Attachment::kRead; }

  void open_outputs();
  void start();
  void stop();
  void log_ready();
  void start_socket_thread();
  void take_request(std::string line, Respond respond);
  bool pass_to_control_thread(std::function<void()> request);
  void await_signal();
  Loader::Change reload(const std::optional<std::string>& model);
  void feed_watchdog();
  void reopen_log();

  DeploymentManager& deployments_;
  Methods control_methods_;
  Methods audit_methods_;
  std::atomic<std::size_t> waiting_requests_ = 0;
  boost::asio::io_context socket_io_;
  boost::asio::io_context io_;
  boost::asio::signal_set signals_{socket_io_};
  Loader loader_{io_};
  boost::asio::steady_timer watchdog_{io_};
  boost::asio::steady_timer port_watch_{io_};
  std::optional<MetricsServer> metrics_;
  Components parts_{deployments_};
  std::optional<Publisher> publisher_;
  std::optional<ModeRequests> mode_requests_;
  std::jthread socket_thread_;
};

// What is cheap to open comes first, so that a mistake there leaves the ports untouched. No thread
// starts before the dataplane is made.
Service::Service(DeploymentManager& deployments) : deployments_(deployments) {
  open_outputs();
  Dataplane& dataplane = parts_.dataplane.emplace(settings().dataplane);
  parts_.monitor.emplace(io_, deployments_, dataplane, or_null(parts_.audit_socket),
                         [this](std::string event) { publisher_->announce(std::move(event)); });
  deployments_.mode_setting().connect([&dataplane](bool on) { dataplane.bypass(on); });
  deployments_.connect([this, &dataplane](Plan plan) {
    parts_.monitor->on_plan(plan);
    dataplane.install(std::move(plan));
  });
}

void Service::open_outputs() {
  const ServiceOptions& service = settings().service;
  if (!service.socket.empty()) {
    parts_.control_socket.emplace(socket_io_, service.socket,
                                  std::bind_front(&Service::take_request, this));
  }
  if (service.metrics)
    metrics_.emplace(io_, *service.metrics, [this] { return metrics_text(parts_); });
  if (!service.log.empty()) parts_.log.emplace(service.log, replaying());
  if (service.ipfix) {
    parts_.ipfix.emplace(*service.ipfix, fmt::format("{} {}", service.probe,
                                                     fmt::join(settings().dataplane.inputs, " ")));
  }
  if (service.audit_socket.empty()) return;
  audit_methods_ = audit_methods(parts_);
  parts_.audit_socket.emplace(io_, service.audit_socket,
                              [this](const std::string& line, Respond respond) {
                                answer_request(line, audit_methods_, std::move(respond));
                              });
  if (!service.audit_group.empty()) parts_.audit_socket->open_to_group(service.audit_group);
}

void Service::start() {
  for (const int number : kHandledSignals) signals_.add(number);
  await_signal();
  mask_signals(SIG_BLOCK);  // in every thread but the socket's, since they would interrupt reads
  start_standard_error();
  if (parts_.log) parts_.log->start();
  std::vector<EventListener*> listeners{&*parts_.monitor};
  if (parts_.ipfix) listeners.push_back(&*parts_.ipfix);
  if (parts_.ipfix && replaying()) parts_.ipfix->pace();
  publisher_.emplace(*parts_.dataplane, deployments_.name_table(), or_null(parts_.log),
                     or_null(parts_.control_socket), std::move(listeners));
  deployments_.verdicts().start();
  start_socket_thread();
  parts_.dataplane->start([this] { io_.stop(); });
  if (std::uint64_t limit = 0; sd_watchdog_enabled(0, &limit) > 0) {
    feed_watchdog();
    repeat(watchdog_, Duration(limit / 4), [this] { feed_watchdog(); });
  }
  repeat(port_watch_, std::chrono::milliseconds{250}, [this] { parts_.dataplane->watch_ports(); });
  log_ready();
  sd_notify(0, "READY=1");
}

void Service::start_socket_thread() {
  control_methods_ = control_methods(parts_, loader_, std::bind_front(&Service::reload, this));
  for (auto& [name, method] : control_methods_) {
    method = [this, method = method](const RpcCall& call) {
      if (!pass_to_control_thread([call, &method] { call.pass_to(method); }))
        throw std::runtime_error(kTooBusy);
    };
  }
  mode_requests_.emplace(deployments_, socket_io_, io_);
  control_methods_["set_mode"] = [this](const RpcCall& call) {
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
    return answer_request(line, control_methods_, std::move(respond));
  const auto parse = [this, line = std::move(line), respond] {
    answer_request(line, control_methods_, respond);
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

void Service::log_ready() {
  const DataplaneOptions& options = settings().dataplane;
  std::string line = fmt::format(
      "ready: {} {}, {} worker{}, model {} ({}), mode {}",
      kAttachments[index_of(options.attachment)].name, fmt::join(options.inputs, " and "),
      options.workers, options.workers == 1 ? "" : "s", deployments_.active().model_id,
      deployments_.active().model_source(), name_of(deployments_.mode()));
  if (parts_.control_socket) line += ", socket " + settings().service.socket;
  if (metrics_) line += fmt::format(", metrics http://{}/metrics", to_string(metrics_->endpoint()));
  log_notice(line);
}

void Service::stop() {
  sd_notify(0, "STOPPING=1");
  watchdog_.cancel();
  port_watch_.cancel();
  loader_.stop();
  if (parts_.ipfix) parts_.ipfix->pace();
  parts_.dataplane->stop();
  deployments_.verdicts().finish();
  parts_.monitor->finish();
  publisher_->finish();
  if (parts_.log) parts_.log->finish();
  const auto deadline = std::chrono::steady_clock::now() + kLastEventsPatience;
  const auto sending = [](const auto& socket) { return socket && socket->sending(); };
  while ((sending(parts_.control_socket) || sending(parts_.audit_socket)) &&
         std::chrono::steady_clock::now() < deadline) {
    io_.restart();
    io_.run_for(std::chrono::milliseconds{5});
  }

  const WorkerReport total = parts_.dataplane->snapshot().total();
  const auto& dropped = total.counters.dropped;
  log_notice(fmt::format("stopped: {} packets, {} dropped, {} flows", total.counters.received,
                         std::reduce(dropped.begin(), dropped.end()), total.pipeline.flows_begun));
  if (parts_.ipfix)
    log_notice(
        fmt::format("IPFIX: {} records sent, {} lost", parts_.ipfix->sent(), parts_.ipfix->lost()));
  parts_.dataplane->throw_failures();
  if (replaying() && parts_.log) parts_.log->throw_failures();
}

void Service::await_signal() {
  signals_.async_wait([this](boost::system::error_code error, int number) {
    if (error) return;
    await_signal();
    if (number == SIGUSR1) return boost::asio::post(io_, [this] { reopen_log(); });
    if (number == SIGHUP)
      return boost::asio::post(io_, [this] { loader_.add(reload(std::nullopt)); });
    // The workers, and the control thread behind them, may be waiting for the log.
    if (parts_.log) parts_.log->prepare_to_stop();
    io_.stop();
  });
}

Loader::Change Service::reload(const std::optional<std::string>& model) {
  if (!model) reopen_log();
  const auto begin = [this, model] {
    notify_reloading();
    return deployments_.reload(model);
  };
  const auto end = [this](const std::exception_ptr& failure) {
    try {
      if (failure) std::rethrow_exception(failure);
    } catch (const std::exception& cause) {
      deployments_.note_failed_reload(cause.what());
    }
    sd_notify(0, "READY=1");
  };
  return {begin, end};
}

// A worker that is stuck keeps this from returning, and the service manager then restarts the
// daemon.
void Service::feed_watchdog() {
  parts_.dataplane->await_progress();
  sd_notify(0, "WATCHDOG=1");
}

void Service::reopen_log() {
  try {
    if (parts_.log) parts_.log->reopen();
  } catch (const std::system_error& failure) {
    log_warning(fmt::format("{}; events go on to the file that was open", failure.what()));
  }
}

}  // namespace

void run_service(DeploymentManager& deployments) {
  // A reader that leaves, a file that grows too large or an early reload must not end the process.
  for (const int number : {SIGPIPE, SIGXFSZ, SIGHUP, SIGUSR1}) std::signal(number, SIG_IGN);
  Service(deployments).run();
}

}  // namespace flowsieve
