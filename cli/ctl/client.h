#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

namespace flowsieve {

using RpcValue = nlohmann::ordered_json;

class DaemonGone : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A connection to the control socket. Failures throw a message that says what to try.
class ControlClient {
 public:
  explicit ControlClient(std::string path);
  ~ControlClient();

  // Returns the result, or throws the daemon's error.
  RpcValue call(std::string_view method, const RpcValue& parameters);
  RpcValue call(std::string_view method);

  // The same as text, which lasts until the next call. Long results are passed on without parsing.
  std::string_view call_for_text(std::string_view method, const RpcValue& parameters);

  // After `subscribe`. Waits without limit, and gives nothing once the daemon has stopped.
  std::optional<std::string_view> next_event();

  // Whether `next_event` can return without waiting.
  bool has_line() const { return input_.find('\n', consumed_) != std::string::npos; }

 private:
  struct Connection;

  std::optional<std::string_view> read_line(bool with_timeout);

  std::string path_;
  std::unique_ptr<Connection> connection_;
  std::string input_;
  std::size_t consumed_ = 0;  // of the input
};

}  // namespace flowsieve
