// All the work for a packet among a million live flows, beside DPDK's hash table doing lookups
// alone.

#include <fstream>
#include <numeric>
#include <random>

#include <rte_eal.h>
#include <rte_hash.h>
#include <rte_hash_crc.h>
#include <unistd.h>

#include "bench/race.h"
#include "core/pipeline/pipeline.h"
#include "models/chain/chain.h"
#include "models/chain/model_file.h"
#include "tests/support/conversation.h"

namespace flowsieve {
namespace {

constexpr std::uint32_t kFlows = 1'000'000;
constexpr std::size_t kBursts = 30'000;

struct Silence final : FlowSink {
  void on_verdict(FlowSlot /*slot*/, const Flow& /*flow*/, const Opening* /*opening*/) override {}
  void on_end(FlowSlot /*slot*/, const Flow& /*flow*/, EndReason /*reason*/) override {}
};

std::size_t resident_bytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * getpagesize();
}

// A burst of buffers that stay in the cache, as a NIC's would. Each holds the same packet of one
// conversation, and only the client's address tells the flows apart.
class Sender {
 public:
  explicit Sender(bool ipv6) : ipv6_(ipv6) {
    auto conversation = test::Conversation::tcp();
    if (ipv6) conversation.from("2001:db8::1", 40000).to("2001:db8:1::1", 443);
    conversation.handshake();
    for (std::size_t i = 0; i < kMaxWindowLength / 2; ++i) conversation.client(517).server(1400);
    packets_ = conversation.frames();
  }

  std::size_t steps() const { return packets_.size(); }

  void choose(std::size_t step) {
    buffers_.fill(packets_[step].bytes);
    const bool from_server = step == 1 || (step > 2 && step % 2 == 0);
    const std::size_t source_end = ipv6_ ? 38 : 30;
    const std::size_t destination_end = ipv6_ ? 54 : 34;
    client_at_ = (from_server ? destination_end : source_end) - 3;
    for (std::size_t i = 0; i < kMaxBurst; ++i) frames_[i] = {.bytes = buffers_[i]};
  }

  std::span<const Frame> burst(const std::uint32_t* flows) {
    for (test::Bytes& buffer : buffers_)
      boost::endian::store_big_u24(&buffer[client_at_], *flows++);
    return frames_;
  }

 private:
  bool ipv6_;
  test::Frames packets_;
  std::array<test::Bytes, kMaxBurst> buffers_;
  std::array<Frame, kMaxBurst> frames_;
  std::size_t client_at_ = 0;
};

void establish(Pipeline& pipeline, Sender& sender) {
  std::array<std::uint32_t, kMaxBurst> flows{};
  for (std::uint32_t first = 0; first < kFlows; first += kMaxBurst) {
    std::iota(flows.begin(), flows.end(), first);
    for (std::size_t step = 0; step < sender.steps(); ++step) {
      sender.choose(step);
      pipeline.process(sender.burst(flows.data()));
    }
  }
  if (pipeline.flows().size() != kFlows || pipeline.pending_flows() != 0)
    throw std::logic_error("the flows are not established");
}

FlowKey key_of(std::uint32_t flow) {
  FlowKey key{};
  boost::endian::store_big_u32(&key.addresses[0].bytes[12], flow);
  return key;
}

Work hash_lookups(const std::vector<std::uint32_t>& arrivals) {
  const rte_hash_parameters parameters{
      .name = "peer", .entries = 2 * kFlows, .key_len = sizeof(FlowKey), .hash_func = rte_hash_crc};
  rte_hash* hash = rte_hash_create(&parameters);
  if (hash == nullptr) throw std::runtime_error("cannot make DPDK's table");
  for (std::uint32_t flow = 0; flow < kFlows; ++flow) {
    const FlowKey key = key_of(flow);
    rte_hash_add_key(hash, &key);
  }
  return [hash, &arrivals] {
    std::array<FlowKey, kMaxBurst> keys{};
    std::array<const void*, kMaxBurst> pointers{};
    std::array<std::int32_t, kMaxBurst> places{};
    for (std::size_t i = 0; i < kMaxBurst; ++i) pointers[i] = &keys[i];
    for (std::size_t at = 0; at < arrivals.size(); at += kMaxBurst) {
      for (std::size_t i = 0; i < kMaxBurst; ++i)
        boost::endian::store_big_u32(&keys[i].addresses[0].bytes[12], arrivals[at + i]);
      rte_hash_lookup_bulk(hash, pointers.data(), kMaxBurst, places.data());
      if (places[0] < 0) throw std::logic_error("a key is missing");
    }
    return arrivals.size();
  };
}

void compare_tables() {
  std::mt19937 random(1);  // NOLINT(*-msc51-cpp): the same order each time
  std::vector<std::uint32_t> arrivals(kBursts * kMaxBurst);
  for (std::uint32_t& flow : arrivals) flow = random() % kFlows;
  const Work lookups = hash_lookups(arrivals);
  ClassNames names;
  const Chain chain(shipped_model(), names);

  for (const bool ipv6 : {false, true}) {
    const std::string version = ipv6 ? "IPv6" : "IPv4";
    Silence silence;
    Sender sender(ipv6);
    const std::size_t before = resident_bytes();
    Pipeline pipeline({.flows = kFlows, .openings = kMaxBurst}, silence);
    pipeline.use(&chain);
    establish(pipeline, sender);
    const std::size_t memory = resident_bytes() - before;
    race("rte_hash lookup / whole packet, 1 M flows, " + version, lookups, [&] {
      for (std::size_t at = 0; at < arrivals.size(); at += kMaxBurst) {
        pipeline.process(sender.burst(&arrivals[at]));
        pipeline.expire({}, 2 * kMaxBurst);
      }
      return arrivals.size();
    });
    fmt::print("{:<52} {:>22.1f} bytes\n", "memory for an established flow, " + version,
               static_cast<double>(memory) / kFlows);
  }
}

}  // namespace
}  // namespace flowsieve

int main(int argc, char** argv) try {
  if (rte_eal_init(argc, argv) < 0) throw std::runtime_error("DPDK cannot start");
  flowsieve::compare_tables();
} catch (const std::exception& error) {
  std::fprintf(stderr, "table_bench: %s\n", error.what());
  return 1;
}
