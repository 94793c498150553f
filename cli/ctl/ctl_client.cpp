#include "cli/ctl/ctl_client.h"

#include <array>
#include <utility>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "io/events/protocol.h"

namespace flowsieve {
namespace {

constexpr int kAnswerPatienceInSeconds = 60;

std::optional<std::string_view> last_member(std::string_view object, std::string_view opening) {
  if (!object.starts_with(opening)) return std::nullopt;
  return object.substr(opening.size(), object.size() - opening.size() - 1);
}

}  // namespace

ControlClient::ControlClient(std::string path)
    : path_(std::move(path)),
      socket_(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")) {
  sockaddr_un address{.sun_family = AF_UNIX};
  errno = ENAMETOOLONG;
  const bool fits = path_.copy(address.sun_path, sizeof address.sun_path - 1) == path_.size();
  if (fits && connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0)
    return;
  const int error = errno;
  throw std::runtime_error(fmt::format(
      "cannot reach flowsieved at {}: {}; {}", path_, error_text(error),
      error == EACCES ? "only root and the daemon's own user may, and audit.group for the audit's"
                      : "start it, or give its socket with --socket"));
}

RpcValue ControlClient::call(std::string_view method, const RpcValue& parameters) {
  return RpcValue::parse(call_for_text(method, parameters));
}

std::string_view ControlClient::call_for_text(std::string_view method, const RpcValue& parameters) {
  const RpcValue request{{"jsonrpc", "2.0"}, {"id", 1}, {"method", method}, {"params", parameters}};
  const std::string text = request.dump() + '\n';
  // If this fails, the daemon may still have said why.
  send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL);
  const auto line = read_line(1000 * kAnswerPatienceInSeconds);
  if (!line) throw DaemonGone(path_ + ": the daemon closed the connection");
  if (const auto result = last_member(*line, R"({"jsonrpc":"2.0","id":1,"result":)"))
    return *result;
  const RpcValue response = RpcValue::parse(*line, nullptr, false);
  throw std::runtime_error(response.contains("error") ? response["error"].value("message", "")
                                                      : path_ + ": not flowsieved's socket");
}

RpcValue ControlClient::call(std::string_view method) { return call(method, RpcValue::object()); }

std::optional<std::string_view> ControlClient::next_event() {
  const auto line = read_line(-1);
  return line ? last_member(*line, kEventOpening) : std::nullopt;
}

std::optional<std::string_view> ControlClient::read_line(int patience_in_milliseconds) {
  std::size_t end = input_.find('\n', consumed_);
  while (end == std::string::npos) {
    input_.erase(0, std::exchange(consumed_, 0));
    pollfd readable{.fd = socket_.get(), .events = POLLIN};
    if (poll(&readable, 1, patience_in_milliseconds) == 0) {
      throw std::runtime_error(fmt::format("{}: no answer in {} s; the daemon is stopped or stuck",
                                           path_, kAnswerPatienceInSeconds));
    }
    std::array<char, 1 << 16> chunk;
    const ssize_t count = read(socket_.get(), chunk.data(), chunk.size());
    if (count <= 0) return std::nullopt;
    input_.append(chunk.data(), count);
    end = input_.find('\n', input_.size() - count);
  }
  const std::size_t start = std::exchange(consumed_, end + 1);
  return std::string_view(input_).substr(start, end - start);
}

}  // namespace flowsieve
