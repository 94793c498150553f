#include "daemon/control/rpc.h"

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

std::string call(const json& request, const json& id, const Methods& methods, Reply& reply) {
  const auto& name = request["method"].get_ref<const std::string&>();
  const auto method = methods.find(name);
  if (method == methods.end()) {
    std::vector<std::string_view> names;
    for (const auto& known : methods) names.emplace_back(known.first);
    return error_response(id, RpcError::kUnknownMethod, "unknown method; " + suggest(name, names));
  }
  json parameters = request.value("params", json());
  if (parameters.empty()) parameters = json::object();
  try {
    const std::string result = method->second(Field(parameters, "params"), reply);
    return fmt::format(R"({{"jsonrpc":"2.0","id":{},"result":{}}})", id.dump(), result);
  } catch (const BadField& fault) {
    return error_response(id, RpcError::kInvalidParameters, fault.what());
  } catch (const std::exception& failure) {
    return error_response(id, RpcError::kRefused, failure.what());
  }
}

// Empty for a notification, which is a request without an id.
std::string respond_to(const json& request, const Methods& methods, Reply& reply) {
  const json id = request.contains("id") ? request["id"] : json();
  if (!request.contains("method") || !request["method"].is_string() ||
      request.value("jsonrpc", json("2.0")) != "2.0" || id.is_structured()) {
    return error_response(
        id.is_structured() ? json() : id, RpcError::kInvalidRequest,
        R"(expected a request such as {"jsonrpc":"2.0","id":1,"method":"status"})");
  }
  std::string response = call(request, id, methods, reply);
  return request.contains("id") ? std::move(response) : "";
}

std::string respond_to_batch(const json& batch, const Methods& methods, Reply& reply) {
  if (batch.empty() || batch.size() > kLargestBatch) {
    return error_response({}, RpcError::kInvalidRequest,
                          fmt::format("a batch has 1 to {} requests", kLargestBatch));
  }
  std::vector<std::string> responses;
  for (const json& request : batch) responses.push_back(respond_to(request, methods, reply));
  std::erase(responses, "");
  return responses.empty() ? "" : fmt::format("[{}]", fmt::join(responses, ","));
}

}  // namespace

Reply answer_request(std::string_view line, const Methods& methods) {
  Reply reply;
  if (line.find_first_not_of(" \t\r\n") == std::string_view::npos) return reply;
  json request;
  try {
    request = parse_json(line);
  } catch (const BadField& fault) {
    return {error_line(RpcError::kParse, fault.what())};
  }
  reply.line = request.is_array() ? respond_to_batch(request, methods, reply)
                                  : respond_to(request, methods, reply);
  if (!reply.line.empty()) reply.line += '\n';
  return reply;
}

std::string error_line(RpcError code, const std::string& message) {
  return error_response({}, code, message) + '\n';
}

}  // namespace flowsieve
