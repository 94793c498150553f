#include "daemon/export/ipfix_exporter.h"

#include <fmt/core.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "daemon/journal/journal.h"
#include "io/events/eve.h"
#include "io/events/flow_text.h"

namespace flowsieve {
namespace {

constexpr std::chrono::seconds kTemplatePeriod{5};
constexpr std::chrono::minutes kWarningPeriod{10};
constexpr std::uint64_t kMessagesEachMillisecond = 8;

int connect_to(int socket, const Endpoint& endpoint) {
  const auto& bytes = endpoint.address.bytes;
  if (endpoint.address.is_ipv4()) {
    sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(endpoint.port)};
    std::memcpy(&address.sin_addr, &bytes[Address::kIpv4Prefix.size()], sizeof address.sin_addr);
    return connect(socket, reinterpret_cast<sockaddr*>(&address), sizeof address);
  }
  sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = htons(endpoint.port)};
  std::memcpy(&address.sin6_addr, bytes.data(), bytes.size());
  return connect(socket, reinterpret_cast<sockaddr*>(&address), sizeof address);
}

// What the network has said of earlier datagrams. Asking clears it.
int take_socket_error(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

}  // namespace

IpfixExporter::IpfixExporter(const Endpoint& collector, std::string_view identity)
    : collector_(collector),
      socket_(checked(socket(collector.address.is_ipv4() ? AF_INET : AF_INET6,
                             SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                      "cannot make the IPFIX socket")),
      encoder_(XXH32(identity.data(), identity.size(), 0)) {
  const int room = 4 << 20;  // as far as the kernel allows
  setsockopt(socket_.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
}

void IpfixExporter::hear(std::span<const FlowEvent> events, const Names& names) {
  now_ = Clock::now();
  for (const FlowEvent& event : events) {
    if (event.end || event.interim)
      export_flow(event, names.classes[index_of(event.flow.verdict.class_id)]);
  }
  flush();
  if (now_ < cleaning_due_) return;
  // These flows are over, and their last events were lost.
  std::erase_if(covered_,
                [&](const auto& flow) { return now_ - flow.second.heard > 2 * kLongestTimeout; });
  cleaning_due_ = now_ + std::chrono::hours{1};
}

void IpfixExporter::export_flow(const FlowEvent& event, std::string_view class_name) {
  const Flow& flow = event.flow;
  Covered before{.until = flow.start};
  if (event.interim) {
    Covered& covered = covered_.try_emplace(flow_id(flow), before).first->second;
    before = std::exchange(covered, {flow.traffic, flow.last, now_});
  } else if (const auto covered = covered_.extract(flow_id(flow))) {
    before = covered.mapped();
  }
  for (const Direction direction : {Direction::kToServer, Direction::kToClient}) {
    const Traffic& all = flow.traffic[index_of(direction)];
    const Traffic& old = before.traffic[index_of(direction)];
    if (all.packets <= old.packets) continue;
    const Traffic fresh{all.packets - old.packets, all.bytes - old.bytes};
    add({flow, direction, fresh, before.until, event.end, class_name});
  }
}

void IpfixExporter::add(const IpfixRecord& record) {
  if (in_message_ == 0 || !encoder_.add(record)) {
    flush();
    if (now_ >= templates_due_) {
      templates_due_ = now_ + kTemplatePeriod;
      send_message(encoder_.templates(), 0);
    }
    encoder_.add(record);
  }
  ++in_message_;
}

void IpfixExporter::flush() {
  if (in_message_ > 0) send_message(encoder_.finish(), std::exchange(in_message_, 0));
}

void IpfixExporter::send_message(std::span<const std::uint8_t> message, std::uint64_t records) {
  note_outcome(take_socket_error(socket_.get()));
  records_ += unconfirmed_ = records;
  note_outcome(transmit(message));
  if (++messages_ % kMessagesEachMillisecond == 0 && paced_ && unconfirmed_ > 0)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

// The route to the collector may come up long after the daemon.
int IpfixExporter::transmit(std::span<const std::uint8_t> message) {
  connected_ = connected_ || connect_to(socket_.get(), collector_) == 0;
  if (!connected_ || send(socket_.get(), message.data(), message.size(), 0) < 0) return errno;
  return take_socket_error(socket_.get());
}

void IpfixExporter::note_outcome(int error) {
  if (error == 0) return;
  lost_ += std::exchange(unconfirmed_, 0);
  templates_due_ = now_;  // a collector that comes back has forgotten them
  if (now_ < warning_due_) return;
  warning_due_ = now_ + kWarningPeriod;
  log_warning(
      fmt::format("IPFIX records for {} are lost: {}", to_string(collector_), error_text(error)));
}

}  // namespace flowsieve
