#include <algorithm>
#include <array>
#include <cctype>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <ndpi_api.h>

#include "cli/labels/call_media.h"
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

constexpr std::string_view kCall = "rtp";

// What libndpi may call a UDP flow that goes on to carry RTP.
constexpr std::array<std::string_view, 6> kBeforeMedia{"", kUnnamed, kCall, "dtls", "rtcp", "stun"};

// Its names for apps whose calls may show none.
constexpr std::array<std::uint16_t, 16> kCallingApps{
    NDPI_PROTOCOL_DISCORD,    NDPI_PROTOCOL_HANGOUT_DUO,     NDPI_PROTOCOL_IAX,
    NDPI_PROTOCOL_IMO,        NDPI_PROTOCOL_KAKAOTALK_VOICE, NDPI_PROTOCOL_SIGNAL,
    NDPI_PROTOCOL_SKYPE_CALL, NDPI_PROTOCOL_SKYPE_TEAMS,     NDPI_PROTOCOL_SNAPCHAT_CALL,
    NDPI_PROTOCOL_TEAMSPEAK,  NDPI_PROTOCOL_TELEGRAM,        NDPI_PROTOCOL_VIBER,
    NDPI_PROTOCOL_WEBEX,      NDPI_PROTOCOL_WHATSAPP,        NDPI_PROTOCOL_WHATSAPP_CALL,
    NDPI_PROTOCOL_ZOOM};

// A method, a target and the version. libndpi knows only the common methods, and not WebDAV's.
bool begins_with_http_request(std::string_view text) {
  const std::string_view line = text.substr(0, text.find("\r\n"));
  const std::size_t method = line.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZ-");
  return method > 0 && (line.ends_with(" HTTP/1.1") || line.ends_with(" HTTP/1.0")) &&
         line.substr(method).starts_with(" /");
}

struct FreeNdpi {
  void operator()(ndpi_detection_module_struct* module) const {
    ndpi_exit_detection_module(module);
  }
  void operator()(ndpi_flow_struct* flow) const { ndpi_free_flow(flow); }
};

class DpiLabeller final : public Labeller {
 public:
  explicit DpiLabeller(bool sampled)
      : sampled_(sampled), module_(ndpi_init_detection_module(ndpi_no_prefs)) {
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
    const Packet& packet = outcome.packet;
    flow.udp = packet.key.protocol == Protocol::kUdp;
    ++flow.packets;
    if (flow.udp) flow.media.see(frame, packet);
    if (!flow.inspected) inspect(flow, frame, packet);
    const bool last = sampled_ && flow.packets == kSampledPackets;
    if (flow.media.found() || last || (flow.inspected && !flow.may_become_call()))
      settle(flow, /*seen_to_end=*/!last);
  }

  std::string_view settled_label(FlowSlot slot) const override {
    return flows_[slot].settled ? flows_[slot].label : std::string_view();
  }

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
    if (!flow.settled) settle(flow, /*seen_to_end=*/true);
    ++losses_.flows;
    if (flow.possible_call) {
      ++losses_.possible_calls;
    } else if (flow.label.empty()) {
      ++(flow.incomplete && !flow.cut ? losses_.incomplete : losses_.cut);
    }
    return flow.label;
  }

  LabelLosses losses() const override { return losses_; }

 private:
  struct Inspection {
    std::unique_ptr<ndpi_flow_struct, FreeNdpi> state;
    std::string label;
    CallMedia media;
    std::uint64_t packets = 0;
    std::uint32_t number = 0;
    std::array<std::optional<std::uint32_t>, 2> first_seq;  // by sender, from SYN to payload
    std::array<std::size_t, 2> whole_bytes{};               // by sender, up to the first cut
    bool cut = false;           // by a snap length, where that may matter
    bool cut_to_few = false;    // see kFewBytes
    bool incomplete = false;    // some payload is in later fragments, or the first was missed
    bool asks_options = false;  // in a request that was cut, and may be HTTP, RTSP or SIP
    bool udp = false;
    bool has_stun = false;
    bool has_http_request = false;  // as its first payload
    bool of_calling_app = false;
    bool possible_call = false;  // and so it has no label
    bool inspected = false;      // libndpi is done with it
    bool settled = false;

    void note(const Frame& frame, const Packet& packet) {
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
      const std::string_view text(reinterpret_cast<const char*>(kept.data()), kept.size());
      if (!cut && packet.key.protocol == Protocol::kTcp) {
        has_http_request |= whole_bytes[0] + whole_bytes[1] == 0 && begins_with_http_request(text);
        whole_bytes[packet.sender] += kept.size();
      }
      if (kept.size() == packet.payload_size) return;
      cut |= !packet.fragmented && whole_bytes[packet.sender] < kEnoughOfStream;
      cut_to_few |= kept.size() < kFewBytes;
      asks_options |= text.starts_with("OPTIONS ") && text.find(" HTTP/") == std::string_view::npos;
    }

    bool doubts(std::string_view found) const {
      return (cut_to_few && std::ranges::count(kUnmistakable, found) == 0) ||
             (asks_options && found == "http");
    }

    bool may_become_call() const {
      return udp && (of_calling_app || std::ranges::count(kBeforeMedia, label) > 0);
    }

    // For UDP that showed no RTP: whether it has enough of unknown content to pass for a call.
    bool may_hide_call(bool seen_to_end) const {
      if (label == kCall) return true;
      if (of_calling_app) return packets >= kShortestStretch;
      if (label != "stun" && label != "dtls") return false;
      if (!has_stun) return media.other_than_dtls() >= kShortestStretch;
      return !seen_to_end || media.other_than_stun() >= kShortestStretch;
    }
  };

  void inspect(Inspection& flow, const Frame& frame, const Packet& packet) {
    if (!flow.state) {
      flow.state.reset(static_cast<ndpi_flow_struct*>(ndpi_calloc(1, SIZEOF_FLOW_STRUCT)));
      flow.number = flows_begun_++;
      // It would name HTTP after the usual protocol of the port. For UDP, that guess only chooses
      // the dissector to try first.
      flow.state->protocol_id_already_guessed = packet.key.protocol == Protocol::kTcp;
    }
    flow.note(frame, packet);

    build_dpi_packet(frame, packet, flow.number, shown_);
    const auto milliseconds = std::chrono::floor<std::chrono::milliseconds>(frame.time);
    const ndpi_protocol found = ndpi_detection_process_packet(
        module_.get(), flow.state.get(), shown_.data(), static_cast<std::uint16_t>(shown_.size()),
        static_cast<std::uint64_t>(milliseconds.time_since_epoch().count()));
    const bool is_tcp = packet.key.protocol == Protocol::kTcp;
    const std::uint64_t most_tcp_packets = sampled_ ? kWholeSampledPackets : kMostTcpPackets;
    if (found.app_protocol != NDPI_PROTOCOL_UNKNOWN ||
        flow.packets >= (is_tcp ? most_tcp_packets : kMostUdpPackets)) {
      conclude(flow);
    }
  }

  void settle(Inspection& flow, bool seen_to_end) const {
    if (!flow.inspected) conclude(flow);
    flow.settled = true;
    if (flow.media.found()) {
      flow.label = kCall;
    } else if (flow.udp && flow.may_hide_call(seen_to_end)) {
      flow.possible_call = true;
      flow.label.clear();
    }
  }

  // ndpi_detection_giveup is not called. It adds only guesses, and passes off some as findings.
  void conclude(Inspection& flow) const {
    const ndpi_flow_struct& state = *flow.state;
    if (state.detected_protocol_stack[0] != NDPI_PROTOCOL_UNKNOWN &&
        state.confidence == NDPI_CONFIDENCE_DPI) {
      flow.label = class_of({.master_protocol = state.detected_protocol_stack[1],
                             .app_protocol = state.detected_protocol_stack[0]});
      const std::uint16_t master = state.detected_protocol_stack[1];
      flow.of_calling_app =
          std::ranges::count(kCallingApps, master != NDPI_PROTOCOL_UNKNOWN
                                               ? master
                                               : state.detected_protocol_stack[0]) > 0;
      if (flow.doubts(flow.label)) flow.label.clear();
    } else if (flow.has_stun) {
      flow.label = "stun";  // libndpi waits for more messages than many flows have
    } else if (flow.has_http_request) {
      flow.label = "http";
    } else if (!flow.cut && !flow.incomplete) {
      flow.label = kUnnamed;
    }
    flow.inspected = true;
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

  bool sampled_;
  std::unique_ptr<ndpi_detection_module_struct, FreeNdpi> module_;
  std::vector<Inspection> flows_;  // by slot
  std::vector<std::uint8_t> shown_;
  std::uint32_t flows_begun_ = 0;
  LabelLosses losses_;
};

}  // namespace

std::unique_ptr<Labeller> dpi_labeller(bool sampled) {
  return std::make_unique<DpiLabeller>(sampled);
}

std::set<std::string> dpi_classes() { return DpiLabeller(false).classes(); }

}  // namespace flowsieve
