// JSON-RPC 2.0, a line at a time.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "io/events/protocol.h"
#include "io/json/field.h"

namespace flowsieve {

struct Reply {
  std::string line;        // empty where no answer is due
  bool subscribe = false;  // the client wants events from now on
};

using Respond = std::function<void(Reply)>;

// A request that is owed one `answer` or one `fail`. It may be handed from thread to thread. The
// next request of its batch starts on the thread that ends it.
class RpcCall {
 public:
  class Batch;
  explicit RpcCall(std::shared_ptr<Batch> batch) : batch_(std::move(batch)) {}

  Field parameters() const;
  void subscribe() const;

  // `result` is JSON text.
  void answer(const std::string& result) const;

  // A BadField gives kInvalidParameters, and any other exception kRefused.
  void fail(const std::exception_ptr& failure) const;

  // Fails if the method throws.
  void pass_to(const std::function<void(const RpcCall&)>& method) const;

 private:
  std::shared_ptr<Batch> batch_;
};

using Method = std::function<void(const RpcCall&)>;
using Methods = std::map<std::string, Method, std::less<>>;

// Predictions `respond` once, now or later, on the thread that ends the last call.
void answer_request(std::string_view line, const Methods& methods, Respond respond);

// For a request whose id is not known.
std::string error_line(RpcError code, const std::string& message);

}  // namespace flowsieve
