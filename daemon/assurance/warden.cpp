#include "daemon/assurance/warden.h"

#include <filesystem>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <fmt/core.h>
#include <grp.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include "daemon/control/methods.h"
#include "daemon/journal/journal.h"
#include "io/events/community_id.h"
#include "io/events/flow_text.h"

namespace flowsieve {
namespace {

// So that the ledger's memory has a bound.
constexpr std::size_t kLongestLabel = 256;

constexpr const char* kSamplingIsOff =
    R"(sampling is off; set "audit": {"one_in": 100} in the configuration, and restart the daemon)";

void open_to_group(const std::string& path, const std::string& name) {
  const group* found = getgrnam(name.c_str());  // NOLINT(concurrency-mt-unsafe): no threads yet
  if (found == nullptr) throw std::runtime_error("audit.group: there is no group " + name);
  checked(chown(path.c_str(), -1, found->gr_gid),
          "audit.group: the daemon's user must be a member of " + name);
  checked(chmod(path.c_str(), 0660), path);
}

Feedback read_feedback(const Field& field, const decltype(TrueClass::known)& known) {
  Feedback report{.community_id = field.at("community_id").text(),
                  .truth = {field.at("class").text(), known}};
  if (report.community_id.size() != CommunityId::kLength || !report.community_id.starts_with("1:"))
    field.at("community_id").expected("one such as 1:LQU9qZlK+B5F3KDmev6m5PMibrg=");
  if (report.truth.name.empty() || report.truth.name.size() > kLongestLabel)
    field.at("class").expected(fmt::format("a name of 1 to {} bytes", kLongestLabel));
  if (const auto id = field.find("flow_id")) report.flow_id = id->whole(0, UINT64_MAX);
  return report;
}

}  // namespace

Warden::Warden(boost::asio::io_context& io, Governor& governor, Methods& methods, Announce announce)
    : io_(io), governor_(governor), announce_(std::move(announce)) {
  methods["feedback"] = audit_methods_["feedback"] = [this](const RpcCall& call) {
    call.answer(take_feedback(call.parameters()));
  };
  // No payload ever crosses the control socket.
  methods["samples"] = [this](const RpcCall& call) {
    if (!audit_socket_) throw std::runtime_error(kSamplingIsOff);
    const std::string& path = governor_.active().settings.outlets.audit_socket;
    call.answer(nlohmann::json{{"socket", std::filesystem::absolute(path)}}.dump());
  };
  audit_methods_["samples"] = subscribe;
  methods["restore"] = [this](const RpcCall& call) {
    call.parameters().allow_keys({"class"});
    restore(call.parameters().at("class").text());
    call.answer(in_force(governor_));
  };
  open_audit_socket(governor.active().settings.outlets);
}

void Warden::open_audit_socket(const Outlets& outlets) {
  if (outlets.audit_socket.empty()) return;
  audit_socket_.emplace(io_, outlets.audit_socket,
                        [this](const std::string& line, Respond respond) {
                          answer_request(line, audit_methods_, std::move(respond));
                        });
  if (!outlets.audit_group.empty()) open_to_group(outlets.audit_socket, outlets.audit_group);
}

void Warden::watch(Dataplane& dataplane) {
  overseer_.emplace(governor_, dataplane, audit_socket_ ? &*audit_socket_ : nullptr,
                    [this] { boost::asio::post(io_, [this] { suspend_broken_classes(); }); });
}

AssuranceReport Warden::report(const WorkerCounters& counters) const {
  AssuranceReport report = overseer_->report(counters);
  if (audit_socket_) {
    report.takers *= audit_socket_->subscribers();
    report.samples_lost_by_takers = audit_socket_->events_lost();
  }
  return report;
}

std::string Warden::take_feedback(const Field& parameters) {
  if (governor_.active().settings.dataplane.sample_one_in == 0)
    throw std::runtime_error(kSamplingIsOff);
  if (const auto knows = parameters.find("knows")) {
    std::set<std::string, std::less<>> names;
    for (const Field& name : knows->items()) names.insert(name.text());
    if (!known_ || *known_ != names) known_ = std::make_shared<decltype(names)>(std::move(names));
  }
  const auto known = parameters.find("knows") ? known_ : nullptr;

  std::vector<Feedback> reports;
  if (const auto list = parameters.find("reports")) {
    parameters.allow_keys({"reports", "knows"});
    for (const Field& item : list->items()) {
      item.allow_keys({"community_id", "flow_id", "class"});
      reports.push_back(read_feedback(item, known));
    }
  } else {
    parameters.allow_keys({"community_id", "flow_id", "class", "knows", "reports"});
    reports.push_back(read_feedback(parameters, known));
  }
  const std::size_t count = reports.size();
  const std::size_t accepted = overseer_->take_feedback(std::move(reports));
  suspend_broken_classes();
  return fmt::format(R"({{"accepted":{},"ignored":{}}})", accepted, count - accepted);
}

void Warden::suspend_broken_classes() {
  for (const auto& [model, limit, recent] : overseer_->take_breaches()) {
    if (!governor_.suspend(model, limit.called)) continue;
    const auto& rate = kRates[index_of(limit.rate)];
    log_warning(fmt::format(
        "{} is suspended in model {}: {} errors in {} audited flows break its {} limit of {:g}%",
        limit.called, model, recent.errors, recent.flows, rate.meaning, 100 * limit.at_most));
    nlohmann::json details{{"rate", rate.name},
                           {"limit", limit.at_most},
                           {"flows", recent.flows},
                           {"errors", recent.errors}};
    if (limit.truly) details["true_class"] = *limit.truly;
    announce("suspension", model, limit.called, details);
  }
}

void Warden::restore(const std::string& name) {
  suspend_broken_classes();
  governor_.restore(name);
  overseer_->forget(name);
  log_notice(fmt::format("{} is restored in model {}", name, governor_.active().model_id));
  announce("restoration", governor_.active().model_id, name, nlohmann::json::object());
}

void Warden::announce(std::string_view type, const std::string& model, const std::string& name,
                      const nlohmann::json& details) const {
  const Time now = std::chrono::floor<Duration>(std::chrono::system_clock::now());
  nlohmann::json event{{"timestamp", RowText().add(now).view()},
                       {"event_type", type},
                       {"class", name},
                       {"model", model},
                       {"active", model == governor_.active().model_id},
                       {"probe", governor_.active().settings.outlets.probe}};
  event.update(details);
  announce_(event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

}  // namespace flowsieve
