#include "cli/ctl/client.h"

#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "io/events/protocol.h"

namespace flowsieve {
namespace {

constexpr std::chrono::seconds kAnswerTimeout{60};

// The value that follows `opening`, which must be the last in its object.
std::optional<std::string_view> last_member(std::string_view object, std::string_view opening) {
  if (!object.starts_with(opening)) return std::nullopt;
  return object.substr(opening.size(), object.size() - opening.size() - 1);
}

}  // namespace

struct ControlClient::Connection {
  boost::asio::io_context io;
  boost::asio::local::stream_protocol::socket socket{io};
};

ControlClient::ControlClient(std::string path)
    : path_(std::move(path)), connection_(std::make_unique<Connection>()) {
  input_.reserve(64 << 10);  // Asio reads no more at once than there is room for
  try {
    connection_->socket.connect(path_);
  } catch (const boost::system::system_error& failure) {
    throw std::runtime_error(
        fmt::format("cannot reach flowsieved at {}: {}; {}", path_, failure.code().message(),
                    failure.code() == boost::asio::error::access_denied
                        ? "only root and the daemon's own user may, and audit.group for the audit's"
                        : "start it, or give its socket with --socket"));
  }
}

ControlClient::~ControlClient() = default;

RpcValue ControlClient::call(std::string_view method, const RpcValue& parameters) {
  return RpcValue::parse(call_for_text(method, parameters));
}

std::string_view ControlClient::call_for_text(std::string_view method, const RpcValue& parameters) {
  const RpcValue request{{"jsonrpc", "2.0"}, {"id", 1}, {"method", method}, {"params", parameters}};
  boost::system::error_code ignored;  // the daemon may have said why it closed, so read on
  boost::asio::write(connection_->socket, boost::asio::buffer(request.dump() + '\n'), ignored);
  const auto line = read_line(true);
  if (!line) throw DaemonGone(path_ + ": the daemon closed the connection");
  if (const auto result = last_member(*line, R"({"jsonrpc":"2.0","id":1,"result":)"))
    return *result;
  const RpcValue response = RpcValue::parse(*line, nullptr, false);
  throw std::runtime_error(response.contains("error") ? response["error"].value("message", "")
                                                      : path_ + ": not flowsieved's socket");
}

RpcValue ControlClient::call(std::string_view method) { return call(method, RpcValue::object()); }

std::optional<std::string_view> ControlClient::next_event() {
  const auto line = read_line(false);
  return line ? last_member(*line, kEventOpening) : std::nullopt;
}

std::optional<std::string_view> ControlClient::read_line(bool with_timeout) {
  if (!has_line()) {
    auto& [io, socket] = *connection_;
    input_.erase(0, std::exchange(consumed_, 0));
    boost::asio::async_read_until(socket, boost::asio::dynamic_buffer(input_), '\n',
                                  [](auto /*error*/, auto /*size*/) {});
    io.restart();
    with_timeout ? io.run_for(kAnswerTimeout) : io.run();
    io.poll();  // in case this process was the one that stood still
    if (!io.stopped()) {
      throw std::runtime_error(fmt::format("{}: no answer in {} s; the daemon is stopped or stuck",
                                           path_, kAnswerTimeout.count()));
    }
  }
  const std::size_t end = input_.find('\n', consumed_);
  if (end == std::string::npos) return std::nullopt;
  const std::size_t start = std::exchange(consumed_, end + 1);
  return std::string_view(input_).substr(start, end - start);
}

}  // namespace flowsieve
