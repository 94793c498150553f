// What sampling and a shadow model cost a worker: its processor time for a packet, from parsing to
// queued events. The variants take turns, a few thousand packets each, to even out noise.
#include <ctime>
#include <deque>

#include <fmt/core.h>

#include "daemon/dataplane/recorder.h"
#include "io/capture/replay.h"
#include "models/chain/chain.h"
#include "models/chain/model_file.h"

namespace flowsieve {
namespace {

constexpr std::size_t kTurn = 4096;
constexpr int kRounds = 9;
constexpr std::uint32_t kFlows = 1U << 20;
constexpr std::uint32_t kOpenings = 1U << 18;

double thread_nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return 1e9 * static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec);
}

struct Setting {
  const char* name;
  std::uint32_t one_in;
  bool shadow;
};

constexpr std::array kSettings{Setting{"off", 0, false}, Setting{"off, again", 0, false},
                               Setting{"1 in 100", 100, false}, Setting{"shadow", 0, true}};

class Variant {
 public:
  Variant(const Setting& setting, const Chain& chain)
      : sampler_(counters_, setting.one_in != 0),
        pipeline_({.flows = kFlows,
                   .openings = kOpenings,
                   .hash_seed = replay_options().hash_seed,
                   .sample_one_in = setting.one_in},
                  recorder_) {
    pipeline_.use(&chain);
    recorder_.use(policy_);
    if (setting.shadow) {
      pipeline_.use_shadow(&shadow_.emplace(LastLooks::of(chain), kOpenings, kFlows));
      sampler_.use(shadow_->looks());
    }
    drain();
  }

  void take_turn(std::span<const Frame> frames) {
    const double start = thread_nanoseconds();
    for (std::size_t at = 0; at < frames.size(); at += kMaxBurst) {
      pipeline_.process(frames.subspan(at, kMaxBurst));
      pipeline_.expire(frames[at].clock, kReplayExpiryBudget);
      recorder_.publish();
    }
    nanoseconds_ += thread_nanoseconds() - start;
    drain();
  }

  double nanoseconds_a_packet() const {
    return nanoseconds_ / static_cast<double>(pipeline_.counters().packets);
  }

 private:
  // Other threads do this in the daemon.
  void drain() {
    while (recorder_.take(events_) > 0) continue;
    for (SampleBatch batch; sampler_.take(batch, {.packets = true});) continue;
  }

  WorkerCounters counters_;
  Policy policy_;
  Sampler sampler_;
  Recorder recorder_{counters_, sampler_};
  std::optional<ShadowPool> shadow_;
  Pipeline pipeline_;
  std::array<FlowEvent, kMaxBurst> events_;
  double nanoseconds_ = 0;
};

// Each variant runs far behind the one before, so none finds its packets in the cache.
std::array<double, kSettings.size()> run_round(std::span<const Frame> frames, const Chain& chain,
                                               std::size_t leader) {
  std::deque<Variant> variants;
  for (const Setting& setting : kSettings) variants.emplace_back(setting, chain);
  const std::size_t turns = frames.size() / kTurn;
  const std::size_t lag = turns / 16;
  for (std::size_t step = 0; step < turns + lag * variants.size(); ++step) {
    for (std::size_t at = 0; at < variants.size(); ++at) {
      const std::size_t turn = step - lag * ((at + leader) % variants.size());
      if (turn < turns) variants[at].take_turn(frames.subspan(turn * kTurn, kTurn));
    }
  }
  std::array<double, kSettings.size()> times{};
  std::ranges::transform(variants, times.begin(), &Variant::nanoseconds_a_packet);
  return times;
}

void measure(const std::string& capture) {
  const Warn ignore = [](const std::string& /*warning*/) {};
  Replay replay(find_captures({&capture, 1}, ignore), ignore);
  std::deque<std::vector<std::uint8_t>> buffers;
  std::vector<Frame> frames;
  for (auto burst = replay.next_burst(); !burst.empty(); burst = replay.next_burst()) {
    for (Frame frame : burst) {
      frame.bytes = buffers.emplace_back(frame.bytes.begin(), frame.bytes.end());
      frames.push_back(frame);
    }
  }
  ClassNames names;
  const Chain chain(shipped_model(), names);
  std::array<std::vector<std::pair<double, double>>, kSettings.size()> results;
  for (int round = 0; round < kRounds; ++round) {
    const auto times = run_round(frames, chain, round);
    for (std::size_t at = 0; at < times.size(); ++at)
      results[at].emplace_back(100 * (1 - times[0] / times[at]), times[at]);
  }
  for (std::size_t at = 0; at < results.size(); ++at) {
    std::ranges::sort(results[at]);
    const auto [cost, nanoseconds] = results[at][kRounds / 2];
    fmt::print("{:<11} {:5.1f} ns a packet, {:4.1f}% less throughput ({:.1f} to {:.1f})\n",
               kSettings[at].name, nanoseconds, cost, results[at].front().first,
               results[at].back().first);
  }
}

}  // namespace
}  // namespace flowsieve

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: sampling_cost CAPTURE");
  flowsieve::measure(argv[1]);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
