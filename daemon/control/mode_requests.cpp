#include "daemon/control/mode_requests.h"

#include <utility>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <fmt/core.h>

#include "daemon/control/methods.h"
#include "daemon/journal/journal.h"

namespace flowsieve {
namespace {

constexpr std::chrono::milliseconds kModePatience{500};

}  // namespace

// Only the socket's thread reads or writes its members.
struct ModeRequests::Request {
  std::optional<RpcCall> call;  // until it is answered
  Mode mode;
  std::optional<std::string> not_saved =
      "the disk is slow, and a restart would not yet know of this";
  bool disk_done = false;
  bool installed = false;
  bool overdue = false;
};

void ModeRequests::set_mode(const RpcCall& call) {
  call.parameters().allow_keys({"mode"});
  const Mode mode = call.parameters().at("mode").choice(kModes);
  deployments_.mode_setting().set(mode);

  const auto request = std::make_shared<Request>(Request{call, mode});
  save(request);
  install(request);
  const auto timer = std::make_shared<boost::asio::steady_timer>(socket_io_, kModePatience);
  timer->async_wait([this, request, timer](auto /*error*/) {
    request->overdue = true;
    answer_if_due(*request);
  });
  log_notice(fmt::format("mode {}", name_of(mode)));
}

void ModeRequests::save(const std::shared_ptr<Request>& request) {
  boost::asio::post(disk_, [this, request] {
    const std::optional<std::string> warning = deployments_.mode_setting().save();
    if (warning) log_warning(*warning);
    boost::asio::post(socket_io_, [this, request, warning] {
      request->not_saved = warning;
      request->disk_done = true;
      answer_if_due(*request);
    });
    deployments_.mode_setting().sync();
  });
}

void ModeRequests::install(const std::shared_ptr<Request>& request) {
  boost::asio::post(control_io_, [this, request] {
    deployments_.install();
    boost::asio::post(socket_io_, [this, request] {
      request->installed = true;
      answer_if_due(*request);
    });
  });
}

void ModeRequests::answer_if_due(Request& request) {
  const bool in_effect = request.installed || request.mode == Mode::kBypass;
  const bool due = request.overdue ? in_effect : request.installed && request.disk_done;
  if (!due || !request.call) return;
  std::vector<std::string> warnings;
  if (request.not_saved) warnings.push_back(*request.not_saved);
  if (const auto of_mode = deployments_.mode_warning(); of_mode && request.mode == Mode::kEnforce)
    warnings.push_back(*of_mode);
  if (!request.installed) {
    warnings.emplace_back(
        "the daemon is busy or a worker is stuck; each worker bypasses from its next burst on");
  }
  const RpcCall call = *request.call;
  request.call.reset();
  call.answer(in_force(deployments_, warnings));
}

}  // namespace flowsieve
