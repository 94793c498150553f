#include "daemon/control/methods.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "daemon/config/policy_reader.h"

namespace flowsieve {
namespace {

constexpr std::array kQueryProtocols{Named{Protocol::kTcp, "tcp", ""},
                                     Named{Protocol::kUdp, "udp", ""}};

ClassId read_class(const Field& field, const Governor& governor) {
  const std::string name = field.text();
  if (const auto id = governor.class_names().find(name)) return *id;
  const auto names = governor.catalog().names();
  field.fail("no model has had this class; " +
             suggest(name, {names->classes.begin(), names->classes.end()}));
}

FlowQuery read_query(const Field& parameters, const Governor& governor) {
  parameters.allow_keys({"class", "proto", "address", "port", "limit", "cursor"});
  FlowQuery query;
  if (const auto name = parameters.find("class")) query.class_id = read_class(*name, governor);
  if (const auto proto = parameters.find("proto")) query.protocol = proto->choice(kQueryProtocols);
  if (const auto address = parameters.find("address")) query.prefix = read_prefix(*address);
  if (const auto port = parameters.find("port")) query.port = port->whole(0, UINT16_MAX);
  if (const auto limit = parameters.find("limit")) query.limit = limit->whole(1, kLargestFlowPage);
  if (const auto cursor = parameters.find("cursor")) query.cursor = cursor->whole(0, 1ULL << 53);
  return query;
}

std::string list_flows(const Field& parameters, Controls& controls) {
  const Governor& governor = controls.governor();
  const FlowPage page = controls.dataplane().find_flows(read_query(parameters, governor));
  const std::shared_ptr<const Names> names = governor.catalog().names();
  std::string result = R"({"flows":[)";
  for (const Flow& flow : page.flows) {
    if (&flow != page.flows.data()) result += ',';
    const Action action = governor.policy().action_for(flow);
    names->append_event(result, flow, action, false, std::nullopt);
  }
  result += fmt::format(R"(],"next":{}}})", page.next ? std::to_string(*page.next) : "null");
  return result;
}

}  // namespace

std::string in_force(const Governor& governor, const std::vector<std::string>& warnings) {
  const Deployment& active = governor.active();
  nlohmann::json result{{"model", {{"id", active.model_id}, {"source", active.model_source()}}},
                        {"mode", name_of(governor.mode())},
                        {"warnings", warnings}};
  if (const Deployment* shadow = governor.shadow())
    result["shadow"] = {{"model", {{"id", shadow->model_id}, {"source", shadow->model_source()}}}};
  return result.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Methods control_methods(Controls& controls) {
  Methods methods;
  methods["status"] = [&](const Field& parameters, Reply& /*reply*/) {
    parameters.allow_keys({});
    return status_json(controls.status());
  };
  methods["flows"] = [&](const Field& parameters, Reply& /*reply*/) {
    return list_flows(parameters, controls);
  };
  methods["subscribe"] = [](const Field& parameters, Reply& reply) {
    parameters.allow_keys({});
    reply.subscribe = true;
    return R"({"subscribed":true})";
  };
  methods["reload"] = [&](const Field& parameters, Reply& /*reply*/) {
    parameters.allow_keys({"model"});
    const auto model = parameters.find("model");
    const auto warnings = controls.reload(model ? std::optional(model->text()) : std::nullopt);
    return in_force(controls.governor(), warnings);
  };
  methods["rollback"] = [&](const Field& parameters, Reply& /*reply*/) {
    parameters.allow_keys({});
    controls.governor().rollback();
    return in_force(controls.governor());
  };
  methods["set_mode"] = [&](const Field& parameters, Reply& /*reply*/) {
    parameters.allow_keys({"mode"});
    controls.governor().set_mode(parameters.at("mode").choice(kModes));
    return in_force(controls.governor());
  };
  return methods;
}

}  // namespace flowsieve
