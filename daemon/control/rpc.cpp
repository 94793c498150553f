#include "daemon/control/rpc.h"

#include <utility>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace flowsieve {
namespace {

using nlohmann::json;

constexpr std::size_t kLargestBatch = 16;

std::string error_response(const json& id, RpcError code, const std::string& message) {
  const json response{
      {"jsonrpc", "2.0"}, {"id", id}, {"error", {{"code", code}, {"message", message}}}};
  return response.dump(-1, ' ', false, json::error_handler_t::replace);
}

}  // namespace

// The requests of one line, which are answered in order.
class RpcCall::Batch : public std::enable_shared_from_this<Batch> {
 public:
  Batch(json requests, const Methods& methods, Respond respond)
      : is_list_(requests.is_array()),
        requests_(is_list_ ? std::move(requests) : json::array({std::move(requests)})),
        methods_(methods),
        respond_(std::move(respond)) {}

  void start_next() {
    if (at_ == requests_.size()) return finish();
    const json& request = requests_[at_];
    if (!request.contains("method") || !request["method"].is_string() ||
        request.value("jsonrpc", json("2.0")) != "2.0" || id().is_structured()) {
      return add(error_response(
          id().is_structured() ? json() : id(), RpcError::kInvalidRequest,
          R"(expected a request such as {"jsonrpc":"2.0","id":1,"method":"status"})"));
    }
    const auto& name = request["method"].get_ref<const std::string&>();
    const auto method = methods_.find(name);
    if (method == methods_.end()) {
      std::vector<std::string_view> names;
      for (const auto& known : methods_) names.emplace_back(known.first);
      return refuse(RpcError::kUnknownMethod, "unknown method; " + suggest(name, names));
    }
    parameters_ = request.value("params", json());
    if (parameters_.empty()) parameters_ = json::object();
    RpcCall(shared_from_this()).pass_to(method->second);
  }

 private:
  friend class RpcCall;

  json id() const { return requests_[at_].contains("id") ? requests_[at_]["id"] : json(); }

  void refuse(RpcError code, const std::string& message) {
    end_call(error_response(id(), code, message));
  }

  // A notification, which is a request without an id, gets no response.
  void end_call(const std::string& response) { add(requests_[at_].contains("id") ? response : ""); }

  void add(const std::string& response) {
    if (is_list_ && !response.empty()) reply_.line += reply_.line.empty() ? '[' : ',';
    reply_.line += response;
    ++at_;
    start_next();
  }

  void finish() {
    if (!reply_.line.empty()) reply_.line += is_list_ ? "]\n" : "\n";
    respond_(std::move(reply_));
  }

  const bool is_list_;
  const json requests_;
  const Methods& methods_;
  const Respond respond_;
  std::size_t at_ = 0;
  json parameters_;
  Reply reply_;
};

Field RpcCall::parameters() const { return Field(batch_->parameters_, "params"); }

void RpcCall::subscribe() const { batch_->reply_.subscribe = true; }

void RpcCall::answer(const std::string& result) const {
  batch_->end_call(
      fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", batch_->id().dump(), result));
}

void RpcCall::fail(const std::exception_ptr& failure) const {
  try {
    std::rethrow_exception(failure);
  } catch (const BadField& fault) {
    batch_->refuse(RpcError::kInvalidParameters, fault.what());
  } catch (const std::exception& fault) {
    batch_->refuse(RpcError::kRefused, fault.what());
  }
}

void RpcCall::pass_to(const Method& method) const {
  try {
    method(*this);
  } catch (const std::exception&) {
    fail(std::current_exception());
  }
}

void answer_request(std::string_view line, const Methods& methods, Respond respond) {
  if (line.find_first_not_of(" \t\r\n") == std::string_view::npos) return respond({});
  json requests;
  try {
    requests = parse_json(line);
  } catch (const BadField& fault) {
    return respond({error_line(RpcError::kParse, fault.what())});
  }
  if (requests.is_array() && (requests.empty() || requests.size() > kLargestBatch)) {
    return respond({error_line(RpcError::kInvalidRequest,
                               fmt::format("a batch has 1 to {} requests", kLargestBatch))});
  }
  std::make_shared<RpcCall::Batch>(std::move(requests), methods, std::move(respond))->start_next();
}

std::string error_line(RpcError code, const std::string& message) {
  return error_response({}, code, message) + '\n';
}

}  // namespace flowsieve
