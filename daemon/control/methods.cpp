#include "daemon/control/methods.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "daemon/config/settings.h"

namespace flowsieve {
namespace {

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
  if (const auto proto = parameters.find("proto")) query.protocol = proto->choice(kProtocols);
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

std::optional<std::string> read_model_path(const RpcCall& call) {
  call.parameters().allow_keys({"model"});
  const auto model = call.parameters().find("model");
  return model ? std::optional(model->text()) : std::nullopt;
}

void answer_after(Loader::Change change, const RpcCall& call, Controls& controls) {
  change.end = [&controls, call, end = change.end](const std::exception_ptr& failure) {
    if (end) end(failure);
    if (failure) return call.fail(failure);
    call.answer(in_force(controls.governor(), controls.governor().warnings()));
  };
  controls.loader().add(std::move(change));
}

nlohmann::json name_as_json(const ModelName& model) {
  return {{"id", model.id}, {"source", model.source}};
}

}  // namespace

std::string in_force(const Governor& governor, const std::vector<std::string>& warnings) {
  const Governor::Models models = governor.models();
  nlohmann::json result{{"model", name_as_json(models.active)},
                        {"mode", name_of(governor.mode())},
                        {"warnings", warnings}};
  if (models.shadow) result["shadow"] = {{"model", name_as_json(*models.shadow)}};
  return result.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Methods control_methods(Controls& controls) {
  Methods methods;
  methods["status"] = [&](const RpcCall& call) {
    call.parameters().allow_keys({});
    call.answer(status_json(controls.status()));
  };
  methods["flows"] = [&](const RpcCall& call) {
    call.answer(list_flows(call.parameters(), controls));
  };
  methods["subscribe"] = subscribe;
  methods["reload"] = [&](const RpcCall& call) {
    answer_after(controls.reload(read_model_path(call)), call, controls);
  };
  methods["rollback"] = [&](const RpcCall& call) {
    call.parameters().allow_keys({});
    answer_after({[&] { return controls.governor().rollback(); }}, call, controls);
  };
  methods["shadow"] = [&](const RpcCall& call) {
    const auto model = read_model_path(call);
    answer_after({[&, model] { return controls.governor().set_shadow(model); }}, call, controls);
  };
  methods["promote"] = [&](const RpcCall& call) {
    call.parameters().allow_keys({});
    answer_after({[&] { return controls.governor().promote(); }}, call, controls);
  };
  return methods;
}

void subscribe(const RpcCall& call) {
  call.parameters().allow_keys({});
  call.subscribe();
  call.answer(R"({"subscribed":true})");
}

}  // namespace flowsieve
