// libndpi used as well as it can be: libpcap with a large unlocked buffer, our parser and table,
// and no inspection of a flow once its protocol is known. It prints totals only, not a row a flow.
//
//   ndpi_peer CAPTURE

#include <cstdio>
#include <utility>
#include <vector>

#include <fmt/core.h>
#include <ndpi_api.h>
#include <pcap/pcap.h>
#include <stdio_ext.h>

#include "core/flow/table.h"
#include "core/packet/parser.h"

namespace flowsieve {
namespace {

class Inspector {
 public:
  Inspector() : module_(ndpi_init_detection_module(ndpi_no_prefs)) {
    NDPI_PROTOCOL_BITMASK all;
    NDPI_BITMASK_SET_ALL(all);
    ndpi_set_protocol_detection_bitmask2(module_, &all);
    ndpi_finalize_initialization(module_);
  }

  void inspect(const pcap_pkthdr& header, const std::uint8_t* bytes) {
    Packet packet{};
    if (parse({.bytes = {bytes, header.caplen}, .wire_length = header.len}, packet)) return;
    ndpi_flow_struct*& state = states_[slot_of(packet.key)];
    if (state == nullptr) return;
    const ndpi_protocol found = ndpi_detection_process_packet(
        module_, state, bytes + packet.ip_offset, header.caplen - packet.ip_offset,
        header.ts.tv_sec * 1000 + header.ts.tv_usec / 1000);
    const bool known = found.app_protocol != NDPI_PROTOCOL_UNKNOWN;
    known_ += known;
    if (known || state->num_processed_pkts >= (packet.key.protocol == Protocol::kTcp ? 80 : 24)) {
      ndpi_free_flow(std::exchange(state, nullptr));
    }
  }

  void report() const { fmt::print("{} flows, {} named\n", states_.size(), known_); }

 private:
  FlowSlot slot_of(const FlowKey& key) {
    const Probe probe = table_.probe(key);
    if (const FlowSlot slot = table_.find(probe); slot != kNoSlot) return slot;
    if (table_.room() == 0) table_.grow(2 * table_.capacity());
    states_.push_back(static_cast<ndpi_flow_struct*>(ndpi_calloc(1, SIZEOF_FLOW_STRUCT)));
    return table_.insert(probe);
  }

  ndpi_detection_module_struct* module_;
  FlowTable table_{1U << 18, 0, false};
  std::vector<ndpi_flow_struct*> states_;  // by slot; null once inspection is over
  std::size_t known_ = 0;
};

void inspect_capture(const char* path) {
  static std::array<char, std::size_t{128} << 10> buffer;
  std::array<char, PCAP_ERRBUF_SIZE> error{};
  std::FILE* file = std::fopen(path, "rb");
  if (file == nullptr) throw std::system_error(errno, std::generic_category(), path);
  std::setvbuf(file, buffer.data(), _IOFBF, buffer.size());
  __fsetlocking(file, FSETLOCKING_BYCALLER);
  pcap_t* capture = pcap_fopen_offline(file, error.data());
  if (capture == nullptr) throw std::runtime_error(error.data());

  Inspector inspector;
  pcap_pkthdr* header = nullptr;
  const u_char* bytes = nullptr;
  while (pcap_next_ex(capture, &header, &bytes) == 1) inspector.inspect(*header, bytes);
  inspector.report();
}

}  // namespace
}  // namespace flowsieve

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: ndpi_peer CAPTURE");
  flowsieve::inspect_capture(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "ndpi_peer: %s\n", error.what());
  return 1;
}
