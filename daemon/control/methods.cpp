#include "daemon/control/methods.h"

#include <filesystem>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "daemon/config/settings.h"
#include "io/events/community_id.h"
#include "io/system/loose_name.h"

namespace flowsieve {
namespace {

// Labels are kept until their verdicts come, so this bounds the memory that they take.
constexpr std::size_t kLongestLabel = 256;

constexpr const char* kSamplingIsOff =
    R"(sampling is off; set "audit": {"one_in": 100} in the configuration, and restart the daemon)";

ClassId read_class(const Field& field, const DeploymentManager& deployments) {
  const std::string name = field.text();
  if (const auto id = deployments.class_names().find(name)) return *id;
  const auto names = deployments.name_table().get();
  field.fail("no model has had this class; " +
             suggest(name, {names->classes.begin(), names->classes.end()}));
}

FlowQuery read_query(const Field& parameters, const DeploymentManager& deployments) {
  parameters.allow_keys({"class", "proto", "address", "port", "limit", "cursor"});
  FlowQuery query;
  if (const auto name = parameters.find("class")) query.class_id = read_class(*name, deployments);
  if (const auto proto = parameters.find("proto")) query.protocol = proto->choice(kProtocols);
  if (const auto address = parameters.find("address")) query.prefix = read_prefix(*address);
  if (const auto port = parameters.find("port")) query.port = port->whole(0, UINT16_MAX);
  if (const auto limit = parameters.find("limit")) query.limit = limit->whole(1, kLargestFlowPage);
  if (const auto cursor = parameters.find("cursor")) query.cursor = cursor->whole(0, 1ULL << 53);
  return query;
}

std::string list_flows(const Field& parameters, Components& daemon) {
  const DeploymentManager& deployments = daemon.deployments;
  const FlowPage page = daemon.dataplane->find_flows(read_query(parameters, deployments));
  const std::shared_ptr<const NameTable> names = deployments.name_table().get();
  std::string result = R"({"flows":[)";
  for (const Flow& flow : page.flows) {
    if (&flow != page.flows.data()) result += ',';
    const Action action = deployments.policy().action_for(flow);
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

Feedback read_feedback(const Field& field) {
  Feedback report{.community_id = field.at("community_id").text(),
                  .true_class = field.at("class").text()};
  if (report.community_id.size() != CommunityId::kLength || !report.community_id.starts_with("1:"))
    field.at("community_id").expected("one such as 1:LQU9qZlK+B5F3KDmev6m5PMibrg=");
  if (report.true_class.find_first_not_of(" \t\r\n") == std::string::npos ||
      report.true_class.size() > kLongestLabel)
    field.at("class").expected(fmt::format("a name of 1 to {} bytes", kLongestLabel));
  if (const auto id = field.find("flow_id")) report.flow_id = id->whole(0, UINT64_MAX);
  return report;
}

std::string take_feedback(const Field& parameters, Components& daemon) {
  if (daemon.deployments.active().settings.dataplane.sample_one_in == 0)
    throw std::runtime_error(kSamplingIsOff);
  std::optional<ClassSet> known;
  if (const auto knows = parameters.find("knows")) {
    known.emplace();
    for (const Field& name : knows->items()) known->insert(loose_name(name.text()));
  }

  std::vector<Feedback> reports;
  if (const auto list = parameters.find("reports")) {
    parameters.allow_keys({"reports", "knows"});
    for (const Field& item : list->items()) {
      item.allow_keys({"community_id", "flow_id", "class"});
      reports.push_back(read_feedback(item));
    }
  } else {
    parameters.allow_keys({"community_id", "flow_id", "class", "knows", "reports"});
    reports.push_back(read_feedback(parameters));
  }
  const std::size_t count = reports.size();
  const std::size_t accepted = daemon.monitor->take_feedback(std::move(reports), known);
  nlohmann::json result{{"accepted", accepted}, {"ignored", count - accepted}};
  if (known) {
    const NeededClasses needed = daemon.monitor->needed_classes(*known);
    result["checked"] = needed.checked;
    result["unchecked"] = needed.unchecked;
  }
  return result.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void subscribe(const RpcCall& call) {
  call.parameters().allow_keys({});
  call.subscribe();
  call.answer(R"({"subscribed":true})");
}

nlohmann::json name_as_json(const ModelName& model) {
  return {{"id", model.id}, {"source", model.source}};
}

}  // namespace

std::string in_force(const DeploymentManager& deployments,
                     const std::vector<std::string>& warnings) {
  const DeploymentManager::Models models = deployments.models();
  nlohmann::json result{{"model", name_as_json(models.active)},
                        {"mode", name_of(deployments.mode())},
                        {"warnings", warnings}};
  if (models.shadow) result["shadow"] = {{"model", name_as_json(*models.shadow)}};
  return result.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Methods audit_methods(Components& daemon) {
  const auto feedback = [&](const RpcCall& call) {
    call.answer(take_feedback(call.parameters(), daemon));
  };
  return {{"samples", subscribe}, {"feedback", feedback}};
}

Methods control_methods(Components& daemon, Loader& loader, Reload reload) {
  DeploymentManager& deployments = daemon.deployments;
  const auto answer_after = [&](const RpcCall& call, Loader::Change change) {
    change.end = [&deployments, call, end = change.end](const std::exception_ptr& failure) {
      if (end) end(failure);
      failure ? call.fail(failure) : call.answer(in_force(deployments, deployments.warnings()));
    };
    loader.add(std::move(change));
  };

  Methods methods{{"feedback", audit_methods(daemon).at("feedback")}};
  methods["status"] = [&](const RpcCall& call) {
    call.parameters().allow_keys({});
    call.answer(status_json(daemon));
  };
  methods["flows"] = [&](const RpcCall& call) {
    call.answer(list_flows(call.parameters(), daemon));
  };
  methods["subscribe"] = subscribe;
  methods["reload"] = [answer_after, reload = std::move(reload)](const RpcCall& call) {
    answer_after(call, reload(read_model_path(call)));
  };
  methods["rollback"] = [&, answer_after](const RpcCall& call) {
    call.parameters().allow_keys({});
    answer_after(call, {[&] { return deployments.rollback(); }});
  };
  methods["shadow"] = [&, answer_after](const RpcCall& call) {
    const auto model = read_model_path(call);
    answer_after(call, {[&, model] { return deployments.set_shadow(model); }});
  };
  methods["promote"] = [&, answer_after](const RpcCall& call) {
    call.parameters().allow_keys({});
    answer_after(call, {[&] { return deployments.promote(); }});
  };
  methods["restore"] = [&](const RpcCall& call) {
    call.parameters().allow_keys({"class"});
    daemon.monitor->restore(call.parameters().at("class").text());
    call.answer(in_force(deployments));
  };
  // No payload ever crosses the control socket, so here this only names the audit's.
  methods["samples"] = [&](const RpcCall& call) {
    if (!daemon.audit_socket) throw std::runtime_error(kSamplingIsOff);
    const std::string& path = deployments.active().settings.service.audit_socket;
    call.answer(nlohmann::json{{"socket", std::filesystem::absolute(path)}}.dump());
  };
  return methods;
}

}  // namespace flowsieve
