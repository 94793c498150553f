#pragma once

#include "daemon/assurance/overseer.h"
#include "daemon/control/control_server.h"

namespace flowsieve {

// Acts on the overseer's evidence, and answers the requests that concern it. For the control
// thread.
class Warden {
 public:
  using Announce = std::function<void(std::string event)>;

  // Opens the audit's socket, if there is to be one, and adds its own to the control `methods`.
  Warden(boost::asio::io_context& io, Governor& governor, Methods& methods, Announce announce);

  // Before the first plan.
  void watch(Dataplane& dataplane);

  Overseer& overseer() { return *overseer_; }
  AssuranceReport report(const WorkerCounters& counters) const;
  bool sending() const { return audit_socket_ && audit_socket_->sending(); }

 private:
  void open_audit_socket(const Outlets& outlets);
  std::string take_feedback(const Field& parameters);
  void suspend_broken_classes();
  void restore(const std::string& name);
  void announce(std::string_view type, const std::string& model, const std::string& name,
                const nlohmann::json& details) const;

  boost::asio::io_context& io_;
  Governor& governor_;
  Announce announce_;
  Methods audit_methods_;
  decltype(TrueClass::known) known_;  // as last told, so that reports share one copy
  std::optional<ControlServer> audit_socket_;
  std::optional<Overseer> overseer_;
};

}  // namespace flowsieve
