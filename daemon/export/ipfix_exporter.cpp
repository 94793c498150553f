#include "daemon/export/ipfix_exporter.h"

#include <boost/endian/conversion.hpp>
#include <fixbuf/public.h>
#include <fmt/core.h>

#include "daemon/journal/journal.h"
#include "io/events/eve.h"
#include "io/events/flow_text.h"

namespace flowsieve {

// What one direction of a flow has carried since its last record.
struct IpfixRecord {
  const Flow& flow;
  Direction direction;
  Traffic traffic;
  Time since;
  std::optional<EndReason> end;  // none for a flow that goes on
  std::string_view class_name;
};

namespace {

constexpr std::chrono::seconds kTemplatePeriod{5};
constexpr std::chrono::minutes kWarningPeriod{10};
constexpr std::uint64_t kMessagesEachMillisecond = 8;

// Passes unfragmented over IPv6 and through a tunnel.
constexpr std::size_t kLargestMessage = 1400;
constexpr std::size_t kLongestApplicationName = 254;

enum TemplateId : std::uint16_t { kIpv4Template = 256, kIpv6Template, kMemoryTemplate };

// As libfixbuf reads a record: in the order of kElements, and in the host's byte order.
struct RecordInMemory {
  std::uint64_t start, end, packets, bytes, id;
  std::array<Address, 2> ipv6;
  std::array<std::uint32_t, 2> ipv4;
  std::array<std::uint16_t, 2> ports;
  std::uint16_t vlan;
  std::uint8_t protocol, end_reason;
  std::array<std::uint8_t, 4> application;
  std::array<std::uint8_t, 4> padding;
  fbVarfield_t name;
};

struct Element {
  const char* name;
  std::uint16_t length;
  std::optional<TemplateId> only_in;  // besides memory
};

constexpr std::array<Element, 17> kElements{{
    {"flowStartMilliseconds", 8},
    {"flowEndMilliseconds", 8},
    {"packetDeltaCount", 8},
    {"octetDeltaCount", 8},
    {"flowId", 8},
    {"sourceIPv6Address", 16, kIpv6Template},
    {"destinationIPv6Address", 16, kIpv6Template},
    {"sourceIPv4Address", 4, kIpv4Template},
    {"destinationIPv4Address", 4, kIpv4Template},
    {"sourceTransportPort", 2},
    {"destinationTransportPort", 2},
    {"vlanId", 2},
    {"protocolIdentifier", 1},
    {"flowEndReason", 1},
    {"applicationId", 4},
    {"paddingOctets", 4, kMemoryTemplate},
    {"applicationName", FB_IE_VARLEN},
}};

// The values of IANA's flowEndReason.
std::uint8_t end_reason_code(std::optional<EndReason> end) {
  if (!end) return 2;
  switch (*end) {
    case EndReason::kTimeout: return 1;
    case EndReason::kClosed:
    case EndReason::kReused: return 3;
    case EndReason::kShutdown: return 4;
    case EndReason::kEvicted: break;
  }
  return 5;
}

// RFC 6759's engine for user-defined applications. The selector follows from the name alone, so all
// probes and models agree on it.
std::array<std::uint8_t, 4> application_id(ClassId id, std::string_view name) {
  std::array<std::uint8_t, 4> bytes{6};
  if (id != ClassId::kUnknown)
    boost::endian::store_big_u24(&bytes[1], XXH32(name.data(), name.size(), 0));
  return bytes;
}

std::uint64_t unix_milliseconds(Time time) {
  return std::chrono::floor<std::chrono::milliseconds>(time).time_since_epoch().count();
}

RecordInMemory lay_out(const IpfixRecord& record) {
  const Flow& flow = record.flow;
  const bool forward = record.direction == Direction::kToServer;
  const Endpoint from = forward ? flow.client() : flow.server();
  const Endpoint to = forward ? flow.server() : flow.client();
  const auto ipv4_of = [](const Endpoint& end) {
    return boost::endian::load_big_u32(&end.address.bytes[Address::kIpv4Prefix.size()]);
  };
  const std::string_view name = record.class_name.substr(0, kLongestApplicationName);
  return {.start = unix_milliseconds(record.since),
          .end = unix_milliseconds(flow.last),
          .packets = record.traffic.packets,
          .bytes = record.traffic.bytes,
          .id = flow_id(flow),
          .ipv6 = {from.address, to.address},
          .ipv4 = {ipv4_of(from), ipv4_of(to)},
          .ports = {from.port, to.port},
          .vlan = flow.vlan,
          .protocol = static_cast<std::uint8_t>(flow.key.protocol),
          .end_reason = end_reason_code(record.end),
          .application = application_id(flow.verdict.class_id, record.class_name),
          .name = {name.size(), reinterpret_cast<std::uint8_t*>(const_cast<char*>(name.data()))}};
}

}  // namespace

// Builds one message at a time, with libfixbuf.
class IpfixEncoder {
 public:
  explicit IpfixEncoder(std::uint32_t domain) {
    fbSessionSetDomain(session_, domain);
    for (const TemplateId id : {kIpv4Template, kIpv6Template, kMemoryTemplate}) define(id);
    buffer_.reset(fBufAllocForExport(session_, exporter_));
  }

  // A message of its own. No other may be under way.
  std::span<const std::uint8_t> templates() {
    check(fbSessionExportTemplates(session_, &error_));
    check(fBufSetInternalTemplate(buffer_.get(), kMemoryTemplate, &error_));
    return finish();
  }

  // Says whether the message had room. An empty one always has.
  bool add(const IpfixRecord& record) {
    const TemplateId id = record.flow.key.is_ipv4() ? kIpv4Template : kIpv6Template;
    RecordInMemory fields = lay_out(record);
    const bool added =
        fBufSetExportTemplate(buffer_.get(), id, &error_) &&
        fBufAppend(buffer_.get(), reinterpret_cast<std::uint8_t*>(&fields), sizeof fields, &error_);
    if (!added && error_->code == FB_ERROR_EOM) {
      g_clear_error(&error_);
      return false;
    }
    check(added);
    // Left to itself, libfixbuf would write a full message over the last, unsent. But only in that
    // mode does it change between templates and records, so it stays on for an empty message.
    fBufSetAutomaticMode(buffer_.get(), 0);
    return true;
  }

  // Ends the message, which fits one datagram and is valid until the next ends.
  std::span<const std::uint8_t> finish() {
    check(fBufEmit(buffer_.get(), &error_));
    fBufSetAutomaticMode(buffer_.get(), 1);
    return std::span(message_).first(fbExporterGetMsgLen(exporter_));
  }

 private:
  void check(bool succeeded) {
    if (succeeded) return;
    const std::string cause = error_->message;
    g_clear_error(&error_);
    throw std::runtime_error("IPFIX: " + cause);
  }

  void define(TemplateId id) {
    fbTemplate_t* fields = fbTemplateAlloc(model_.get());
    for (const auto& [name, length, only_in] : kElements) {
      if (id != kMemoryTemplate && only_in.value_or(id) != id) continue;
      fbInfoElementSpec_t element{const_cast<char*>(name), length, 0};
      check(fbTemplateAppendSpec(fields, &element, 0, &error_));
    }
    check(fbSessionAddTemplate(session_, id == kMemoryTemplate, id, fields, &error_) != 0);
  }

  std::array<std::uint8_t, kLargestMessage> message_{};
  GError* error_ = nullptr;
  std::unique_ptr<fbInfoModel_t, ReleaseWith<fbInfoModelFree>> model_{fbInfoModelAlloc()};
  fbSession_t* session_ = fbSessionAlloc(model_.get());
  fbExporter_t* exporter_ = fbExporterAllocBuffer(message_.data(), kLargestMessage);
  std::unique_ptr<fBuf_t, ReleaseWith<fBufFree>> buffer_;  // owns the two above
};

IpfixExporter::IpfixExporter(const Endpoint& collector, std::string_view identity)
    : collector_(collector),
      address_(boost::asio::ip::make_address(to_string(collector.address)), collector.port),
      encoder_(std::make_unique<IpfixEncoder>(XXH32(identity.data(), identity.size(), 0))) {
  boost::system::error_code error;
  if (socket_.open(address_.protocol(), error))
    throw std::runtime_error("cannot make the IPFIX socket: " + error.message());
  socket_.non_blocking(true);
  socket_.set_option(boost::asio::socket_base::send_buffer_size(4 << 20));  // the kernel caps it
}

IpfixExporter::~IpfixExporter() = default;

void IpfixExporter::on_events(std::span<const FlowEvent> events, const NameTable& names) {
  now_ = Clock::now();
  for (const FlowEvent& event : events) {
    if (event.end || event.interim)
      export_flow(event, names.classes[index_of(event.flow.verdict.class_id)]);
  }
  flush();
  if (now_ < cleaning_due_) return;
  // These flows are over, and their last events were lost.
  std::erase_if(covered_,
                [&](const auto& flow) { return now_ - flow.second.updated > 2 * kLongestTimeout; });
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
  if (in_message_ == 0 || !encoder_->add(record)) {
    flush();
    if (now_ >= templates_due_) {
      templates_due_ = now_ + kTemplatePeriod;
      send_message(encoder_->templates(), 0);
    }
    encoder_->add(record);
  }
  ++in_message_;
}

void IpfixExporter::flush() {
  if (in_message_ > 0) send_message(encoder_->finish(), std::exchange(in_message_, 0));
}

void IpfixExporter::send_message(std::span<const std::uint8_t> message, std::uint64_t records) {
  note_outcome(take_socket_error());
  records_ += unconfirmed_ = records;
  note_outcome(transmit(message));
  if (++messages_ % kMessagesEachMillisecond == 0 && paced_ && unconfirmed_ > 0)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
}

// The route to the collector may come up long after the daemon.
boost::system::error_code IpfixExporter::transmit(std::span<const std::uint8_t> message) {
  boost::system::error_code error;
  connected_ = connected_ || !socket_.connect(address_, error);
  if (connected_) socket_.send(boost::asio::buffer(message.data(), message.size()), 0, error);
  return error ? error : take_socket_error();
}

// An ICMP error for an earlier datagram makes the next receive fail, once.
boost::system::error_code IpfixExporter::take_socket_error() {
  boost::system::error_code error;
  socket_.receive(boost::asio::mutable_buffer(), 0, error);
  return error == boost::asio::error::would_block ? boost::system::error_code() : error;
}

void IpfixExporter::note_outcome(boost::system::error_code error) {
  if (!error) return;
  lost_ += std::exchange(unconfirmed_, 0);
  templates_due_ = now_;  // a collector that comes back has forgotten them
  if (now_ < warning_due_) return;
  warning_due_ = now_ + kWarningPeriod;
  log_warning(
      fmt::format("IPFIX records for {} are lost: {}", to_string(collector_), error.message()));
}

}  // namespace flowsieve
