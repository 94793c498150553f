// Makes the busy link: real flows, each cut to 40 packets and given a client address of its own,
// started at random within a minute.
//
//   busy_link OUTPUT plain|ipv6|vxlan FLOWS CAPTURE...

#include <algorithm>
#include <cstdio>
#include <random>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <pcap/pcap.h>

#include "cli/reports/progress.h"
#include "core/packet/headers.h"
#include "io/capture/replay.h"
#include "tests/support/bytes.h"

namespace flowsieve {
namespace {

constexpr std::size_t kPacketsKept = 40;
constexpr Duration kStartSpread = std::chrono::minutes{1};

struct Recorded {
  std::vector<std::uint8_t> bytes;
  std::uint32_t wire_length;
  Time time;
  std::size_t client_address_end;  // its last three bytes are replaced
};

using Recording = std::vector<Recorded>;

std::size_t client_address_end(const Outcome& outcome) {
  const bool ipv4 = outcome.packet.key.addresses[0].is_ipv4();
  const std::size_t source_end =
      ipv4 ? offsetof(wire::Ipv4, destination) : offsetof(wire::Ipv6, destination);
  const std::size_t destination_end = ipv4 ? sizeof(wire::Ipv4) : sizeof(wire::Ipv6);
  return outcome.packet.ip_offset +
         (outcome.direction == Direction::kToServer ? source_end : destination_end);
}

class Recorder final : public FlowSink {
 public:
  void see(const Frame& frame, const Outcome& outcome) {
    if (outcome.skip || frame.link != Link::kEthernet) return;
    if (outcome.slot >= open_.size()) open_.resize(outcome.slot + 1);
    if (open_[outcome.slot].size() == kPacketsKept) return;
    open_[outcome.slot].push_back({{frame.bytes.begin(), frame.bytes.end()},
                                   frame.wire_length,
                                   frame.time,
                                   client_address_end(outcome)});
  }

  void on_verdict(FlowSlot /*slot*/, const Flow& /*flow*/, const Opening* /*opening*/) override {}

  void on_end(FlowSlot slot, const Flow& /*flow*/, EndReason /*reason*/) override {
    if (slot < open_.size() && !open_[slot].empty())
      recordings.push_back(std::exchange(open_[slot], {}));
  }

  std::vector<Recording> recordings;

 private:
  std::vector<Recording> open_;  // by slot
};

std::vector<Recording> record_flows(std::span<const std::string> paths) {
  Replay replay(find_captures(paths, warn), warn);
  Recorder recorder;
  Pipeline pipeline(replay_options(), recorder);
  run_pass(
      replay, pipeline, 1, [](auto&&...) {},
      [&](auto frames, auto outcomes) { recorder.see(frames[0], outcomes[0]); });
  replay.throw_failures();
  if (recorder.recordings.empty()) throw std::runtime_error("the captures hold no Ethernet flow");
  return std::move(recorder.recordings);
}

struct Scheduled {
  Duration time;
  const Recorded* packet;
  std::uint32_t client;
};

std::vector<Scheduled> schedule(const std::vector<Recording>& recordings, std::uint32_t flows) {
  std::mt19937_64 random(1);  // NOLINT(*-msc51-cpp): the same link each time
  std::vector<Scheduled> all;
  for (std::uint32_t client = 0; client < flows; ++client) {
    const Recording& flow = recordings[random() % recordings.size()];
    const Duration start{random() % kStartSpread.count()};
    for (const Recorded& packet : flow) {
      all.push_back(
          {start + std::max(packet.time - flow.front().time, Duration{}), &packet, client});
    }
  }
  std::ranges::stable_sort(all, {}, &Scheduled::time);
  return all;
}

test::Bytes as_ipv6(const test::Bytes& frame) {
  const auto& header = *reinterpret_cast<const wire::Ipv4*>(&frame[sizeof(wire::Ethernet)]);
  if (frame[12] != 0x08 || header.total_length.value() > frame.size() - sizeof(wire::Ethernet))
    return frame;
  const auto address = [](const auto& ipv4) {
    return fmt::format("2001:db8::{}", fmt::join(ipv4, "."));
  };
  const auto start = frame.begin() + sizeof(wire::Ethernet);
  return test::in_ethernet(test::ip(address(header.source), address(header.destination),
                                    header.protocol,
                                    {start + static_cast<std::ptrdiff_t>(header.header_length()),
                                     start + header.total_length.value()}));
}

test::Bytes in_form(const std::string& form, const test::Bytes& frame) {
  using namespace test;
  if (form == "plain") return frame;
  if (form == "ipv6") return as_ipv6(frame);
  if (form != "vxlan") throw std::runtime_error("no form is named " + form);
  return in_ethernet(ip("192.0.2.1", "192.0.2.2", 17,
                        udp(50000, 4789, join({be32(0x0800'0000), be32(0x100), frame}))));
}

void write_link(const std::string& path, const std::string& form,
                const std::vector<Scheduled>& packets) {
  constexpr std::int64_t kFirstSecond = 1'700'000'000;
  pcap_t* link = pcap_open_dead(DLT_EN10MB, 262144);
  pcap_dumper_t* file = pcap_dump_open(link, path.c_str());
  if (file == nullptr) throw std::runtime_error(pcap_geterr(link));
  for (const auto& [time, packet, client] : packets) {
    std::vector<std::uint8_t> bytes = packet->bytes;
    boost::endian::store_big_u24(&bytes[packet->client_address_end - 3], client);
    bytes = in_form(form, bytes);
    const auto wire_length =
        static_cast<std::uint32_t>(packet->wire_length + bytes.size() - packet->bytes.size());
    const pcap_pkthdr header{{kFirstSecond + time.count() / 1'000'000, time.count() % 1'000'000},
                             static_cast<std::uint32_t>(bytes.size()),
                             wire_length};
    pcap_dump(reinterpret_cast<u_char*>(file), &header, bytes.data());
  }
  const bool written = pcap_dump_flush(file) == 0;
  pcap_dump_close(file);
  pcap_close(link);
  if (!written) throw std::runtime_error("cannot write " + path);
}

}  // namespace
}  // namespace flowsieve

int main(int argc, char** argv) try {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() < 4)
    throw std::runtime_error("usage: busy_link OUTPUT FORM FLOWS CAPTURE...");
  const auto recordings = flowsieve::record_flows(std::span(arguments).subspan(3));
  const auto packets = flowsieve::schedule(recordings, std::stoul(arguments[2]));
  flowsieve::write_link(arguments[0], arguments[1], packets);
  fmt::print(stderr, "{} packets in {} flows, drawn from {}\n", packets.size(), arguments[2],
             recordings.size());
} catch (const std::exception& error) {
  std::fprintf(stderr, "busy_link: %s\n", error.what());
  return 1;
}
