#include "daemon/export/ipfix_encoder.h"

#include <stdexcept>

#include <boost/endian/conversion.hpp>
#include <fixbuf/public.h>

#include "io/events/eve.h"
#include "io/system/posix.h"

namespace flowsieve {
namespace {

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

struct IpfixEncoder::Fixbuf {
  void check(bool succeeded) {
    if (succeeded) return;
    const std::string cause = error->message;
    g_clear_error(&error);
    throw std::runtime_error("IPFIX: " + cause);
  }

  void define(TemplateId id) {
    fbTemplate_t* fields = fbTemplateAlloc(model.get());
    for (const auto& [name, length, only_in] : kElements) {
      if (id != kMemoryTemplate && only_in.value_or(id) != id) continue;
      fbInfoElementSpec_t element{const_cast<char*>(name), length, 0};
      check(fbTemplateAppendSpec(fields, &element, 0, &error));
    }
    check(fbSessionAddTemplate(session, id == kMemoryTemplate, id, fields, &error) != 0);
  }

  std::array<std::uint8_t, kLargestMessage> message{};
  GError* error = nullptr;
  std::unique_ptr<fbInfoModel_t, ReleaseWith<fbInfoModelFree>> model{fbInfoModelAlloc()};
  fbSession_t* session = fbSessionAlloc(model.get());
  fbExporter_t* exporter = fbExporterAllocBuffer(message.data(), kLargestMessage);
  std::unique_ptr<fBuf_t, ReleaseWith<fBufFree>> buffer;  // owns the two above
};

IpfixEncoder::IpfixEncoder(std::uint32_t domain) : fixbuf_(std::make_unique<Fixbuf>()) {
  Fixbuf& fixbuf = *fixbuf_;
  fbSessionSetDomain(fixbuf.session, domain);
  for (const TemplateId id : {kIpv4Template, kIpv6Template, kMemoryTemplate}) fixbuf.define(id);
  fixbuf.buffer.reset(fBufAllocForExport(fixbuf.session, fixbuf.exporter));
}

IpfixEncoder::~IpfixEncoder() = default;

std::span<const std::uint8_t> IpfixEncoder::templates() {
  fixbuf_->check(fbSessionExportTemplates(fixbuf_->session, &fixbuf_->error));
  fixbuf_->check(fBufSetInternalTemplate(fixbuf_->buffer.get(), kMemoryTemplate, &fixbuf_->error));
  return finish();
}

bool IpfixEncoder::add(const IpfixRecord& record) {
  fBuf_t* buffer = fixbuf_->buffer.get();
  GError** error = &fixbuf_->error;
  const bool ipv4 = record.flow.key.is_ipv4();
  RecordInMemory fields = lay_out(record);
  const bool added =
      fBufSetExportTemplate(buffer, ipv4 ? kIpv4Template : kIpv6Template, error) &&
      fBufAppend(buffer, reinterpret_cast<std::uint8_t*>(&fields), sizeof fields, error);
  if (!added && (*error)->code == FB_ERROR_EOM) {
    g_clear_error(error);
    return false;
  }
  fixbuf_->check(added);
  // Left to itself, libfixbuf would write a full message over the last, unsent. But only in that
  // mode does it change between templates and records, so it stays on for an empty message.
  fBufSetAutomaticMode(buffer, 0);
  return true;
}

std::span<const std::uint8_t> IpfixEncoder::finish() {
  fixbuf_->check(fBufEmit(fixbuf_->buffer.get(), &fixbuf_->error));
  fBufSetAutomaticMode(fixbuf_->buffer.get(), 1);
  return std::span(fixbuf_->message).first(fbExporterGetMsgLen(fixbuf_->exporter));
}

}  // namespace flowsieve
