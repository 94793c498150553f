#include <algorithm>
#include <cctype>
#include <stdexcept>
#include <utility>
#include <vector>

#include <ndpi_api.h>

#include "cli/labels/labeller.h"

namespace flowsieve {
namespace {

// As many packets as libndpi's own reader inspects.
constexpr std::uint64_t kMostTcpPackets = 80;
constexpr std::uint64_t kMostUdpPackets = 24;

constexpr std::string_view kUnnamed = "unknown";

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
    if (!flow.label.empty()) return;
    if (!flow.state)
      flow.state.reset(static_cast<ndpi_flow_struct*>(ndpi_calloc(1, SIZEOF_FLOW_STRUCT)));

    const auto packet = frame.bytes.subspan(outcome.packet.ip_offset);
    const auto milliseconds = std::chrono::floor<std::chrono::milliseconds>(frame.time);
    const ndpi_protocol found = ndpi_detection_process_packet(
        module_.get(), flow.state.get(), packet.data(),
        static_cast<std::uint16_t>(std::min<std::size_t>(packet.size(), UINT16_MAX)),
        static_cast<std::uint64_t>(milliseconds.time_since_epoch().count()));
    ++flow.packets;
    const bool is_tcp = outcome.packet.key.protocol == Protocol::kTcp;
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
    if (flow.label.empty()) conclude(flow);
    return flow.label;
  }

 private:
  struct Inspection {
    std::unique_ptr<ndpi_flow_struct, FreeNdpi> state;
    std::string label;
    std::uint64_t packets = 0;
  };

  void conclude(Inspection& flow) const {
    std::uint8_t guessed = 0;
    const ndpi_protocol found = ndpi_detection_giveup(module_.get(), flow.state.get(), 0, &guessed);
    // Anything less is a guess from ports, addresses or other flows.
    flow.label = flow.state->confidence == NDPI_CONFIDENCE_DPI ? class_of(found) : kUnnamed;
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
};

}  // namespace

std::unique_ptr<Labeller> dpi_labeller(std::uint64_t most_packets) {
  return std::make_unique<DpiLabeller>(most_packets);
}

std::set<std::string> dpi_classes() { return DpiLabeller(0).classes(); }

}  // namespace flowsieve
