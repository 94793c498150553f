#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <ndpi_api.h>

#include "cli/labels/dpi_packet.h"
#include "cli/labels/labeller.h"

namespace flowsieve {
namespace {

// As many packets as libndpi's own reader inspects.
constexpr std::uint64_t kMostTcpPackets = 80;
constexpr std::uint64_t kMostUdpPackets = 24;

constexpr std::string_view kUnnamed = "unknown";

// With fewer bytes of a payload than this, the zeros that stand for the rest pass for some
// protocols. Only those that begin unmistakably are believed then.
constexpr std::size_t kFewBytes = 28;
constexpr std::array<std::string_view, 12> kUnmistakable{
    "dns", "dtls", "http", "llmnr", "mdns", "ntp", "quic", "sip", "ssdp", "ssh", "stun", "tls"};

// About a segment. Past so much of a TCP stream, a cut hides nothing that would name it.
constexpr std::size_t kEnoughOfStream = 1200;

struct FreeNdpi {
  void operator()(ndpi_detection_module_struct* module) const {
    ndpi_exit_detection_module(module);
  }
  void operator()(ndpi_flow_struct* flow) const { ndpi_free_flow(flow); }
};

class DpiLabeller final : public Labeller {
 public:
  explicit DpiLabeller(std::uint64_t most_packets)
      : most_packets_(most_packets), module_(ndpi_init_detection_module(ndpi_no_prefs)) {
    if (!module_) throw std::runtime_error("libndpi failed to start");
    NDPI_PROTOCOL_BITMASK all;
    NDPI_BITMASK_SET_ALL(all);
    ndpi_set_protocol_detection_bitmask2(module_.get(), &all);
    ndpi_finalize_initialization(module_.get());
  }

  void see(const Frame& frame, const Outcome& outcome, const Input& /*origin*/) override {
    if (outcome.slot >= flows_.size()) flows_.resize(outcome.slot + 1);
    Inspection& flow = flows_[outcome.slot];
    if (flow.settled) return;
    if (!flow.state) {
      flow.state.reset(static_cast<ndpi_flow_struct*>(ndpi_calloc(1, SIZEOF_FLOW_STRUCT)));
      flow.number = flows_begun_++;
      // It would name HTTP after the usual protocol of the port. For UDP, that guess only chooses
      // the dissector to try first.
      flow.state->protocol_id_already_guessed = outcome.packet.key.protocol == Protocol::kTcp;
    }
    const Packet& packet = outcome.packet;
    flow.note(frame, packet);

    build_dpi_packet(frame, packet, flow.number, shown_);
    const auto milliseconds = std::chrono::floor<std::chrono::milliseconds>(frame.time);
    const ndpi_protocol found = ndpi_detection_process_packet(
        module_.get(), flow.state.get(), shown_.data(), static_cast<std::uint16_t>(shown_.size()),
        static_cast<std::uint64_t>(milliseconds.time_since_epoch().count()));
    const bool is_tcp = packet.key.protocol == Protocol::kTcp;
    if (found.app_protocol != NDPI_PROTOCOL_UNKNOWN ||
        flow.packets >= std::min(most_packets_, is_tcp ? kMostTcpPackets : kMostUdpPackets)) {
      conclude(flow);
    }
  }

  std::string_view settled_label(FlowSlot slot) const override { return flows_[slot].label; }

  std::set<std::string> classes() const {
    std::set<std::string> names;
    const std::span protocols(ndpi_get_proto_defaults(module_.get()),
                              ndpi_get_num_supported_protocols(module_.get()));
    for (const ndpi_proto_defaults_t& protocol : protocols) {
      if (protocol.func != nullptr) names.insert(class_of({.app_protocol = protocol.protoId}));
    }
    return names;
  }

  std::string take_label(FlowSlot slot, const Flow& /*flow*/) override {
    Inspection flow = std::exchange(flows_[slot], {});
    if (!flow.settled) conclude(flow);
    ++losses_.flows;
    if (flow.label.empty()) ++(flow.incomplete && !flow.cut ? losses_.incomplete : losses_.cut);
    return flow.label;
  }

  LabelLosses losses() const override { return losses_; }

 private:
  struct Inspection {
    std::unique_ptr<ndpi_flow_struct, FreeNdpi> state;
    std::string label;
    std::uint64_t packets = 0;
    std::uint32_t number = 0;
    std::array<std::optional<std::uint32_t>, 2> first_seq;  // by sender, from SYN to payload
    std::array<std::size_t, 2> whole_bytes{};               // by sender, up to the first cut
    bool cut = false;           // by a snap length, where that may matter
    bool cut_to_few = false;    // see kFewBytes
    bool incomplete = false;    // some payload is in later fragments, or the first was missed
    bool asks_options = false;  // in a request that was cut, and may be HTTP, RTSP or SIP
    bool has_stun = false;
    bool settled = false;

    void note(const Frame& frame, const Packet& packet) {
      ++packets;
      has_stun |= holds_stun_message(frame, packet);
      incomplete |= packet.fragmented;
      std::optional<std::uint32_t>& first = first_seq[packet.sender];
      if (packet.payload_size > 0) {
        incomplete |= first && seq_distance(*first, packet.seq) > 0;
        first.reset();
      } else if (packet.flags.syn()) {
        first = packet.seq + 1;
      }

      const auto kept = kept_payload(frame, packet);
      if (!cut && packet.key.protocol == Protocol::kTcp) whole_bytes[packet.sender] += kept.size();
      if (kept.size() == packet.payload_size) return;
      cut |= !packet.fragmented && whole_bytes[packet.sender] < kEnoughOfStream;
      cut_to_few |= kept.size() < kFewBytes;
      const std::string_view text(reinterpret_cast<const char*>(kept.data()), kept.size());
      asks_options |= text.starts_with("OPTIONS ") && text.find(" HTTP/") == std::string_view::npos;
    }

    bool doubts(std::string_view found) const {
      return (cut_to_few && std::ranges::count(kUnmistakable, found) == 0) ||
             (asks_options && found == "http");
    }
  };

  // ndpi_detection_giveup is not called. It adds only guesses, and passes off some as findings.
  void conclude(Inspection& flow) const {
    const ndpi_flow_struct& state = *flow.state;
    if (state.detected_protocol_stack[0] != NDPI_PROTOCOL_UNKNOWN &&
        state.confidence == NDPI_CONFIDENCE_DPI) {
      flow.label = class_of({.master_protocol = state.detected_protocol_stack[1],
                             .app_protocol = state.detected_protocol_stack[0]});
      if (flow.doubts(flow.label)) flow.label.clear();
    } else if (flow.has_stun) {
      flow.label = "stun";  // libndpi waits for more messages than many flows have
    } else if (!flow.cut && !flow.incomplete) {
      flow.label = kUnnamed;
    }
    flow.settled = true;
    flow.state.reset();
  }

  std::string class_of(const ndpi_protocol& found) const {
    const std::uint16_t outermost =
        found.master_protocol != NDPI_PROTOCOL_UNKNOWN ? found.master_protocol : found.app_protocol;
    switch (outermost) {
      case NDPI_PROTOCOL_MAIL_IMAPS:
      case NDPI_PROTOCOL_MAIL_POPS:
      case NDPI_PROTOCOL_MAIL_SMTPS: return "tls";
      case NDPI_PROTOCOL_HTTP_CONNECT:
      case NDPI_PROTOCOL_HTTP_PROXY: return "http";
      case NDPI_PROTOCOL_JABBER: return "xmpp";
      default: break;
    }
    std::string name = ndpi_get_proto_name(module_.get(), outermost);
    std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
    return name;
  }

  std::uint64_t most_packets_;
  std::unique_ptr<ndpi_detection_module_struct, FreeNdpi> module_;
  std::vector<Inspection> flows_;  // by slot
  std::vector<std::uint8_t> shown_;
  std::uint32_t flows_begun_ = 0;
  LabelLosses losses_;
};

}  // namespace

std::unique_ptr<Labeller> dpi_labeller(std::uint64_t most_packets) {
  return std::make_unique<DpiLabeller>(most_packets);
}

std::set<std::string> dpi_classes() { return DpiLabeller(0).classes(); }

}  // namespace flowsieve
