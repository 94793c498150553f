// A line on the control socket, for a method that reads every kind of parameter. Whatever comes in,
// the answer is one line of JSON or nothing.

#include <nlohmann/json.hpp>

#include "daemon/config/settings.h"
#include "daemon/control/rpc.h"
#include "tests/fuzz/fuzzer.h"

namespace flowsieve::fuzz {
namespace {

void read_everything(const RpcCall& call) {
  const Field parameters = call.parameters();
  parameters.allow_keys({"class", "mode", "address", "limit", "reports"});
  if (const auto name = parameters.find("class")) name->fail(suggest(name->text(), {"tls", "dns"}));
  if (const auto mode = parameters.find("mode")) mode->choice(kModes);
  if (const auto address = parameters.find("address")) read_prefix(*address);
  if (const auto limit = parameters.find("limit")) require(limit->whole(1, 100) <= 100);
  if (const auto reports = parameters.find("reports")) {
    for (const Field& report : reports->items()) report.at("class").text();
  }
  call.answer("{}");
}

}  // namespace

void run(std::span<const std::uint8_t> input) {
  static const Methods methods{{"flows", read_everything}};
  std::string answer = "none yet";
  answer_request(as_text(input), methods, [&](const Reply& reply) { answer = reply.line; });
  require(answer.empty() ||
          (nlohmann::json::accept(answer) && answer.find('\n') + 1 == answer.size()));
}

}  // namespace flowsieve::fuzz
