#include "daemon/dataplane/sampler.h"

namespace flowsieve {
namespace {

constexpr std::size_t kQueuedSamples = 1U << 15;
constexpr std::size_t kQueuedSampleBytes = 8U << 20;
constexpr std::size_t kQueuedTrials = 1U << 14;
constexpr std::size_t kTakenAtOnce = 256;

}  // namespace

Sampler::Sampler(WorkerCounters& counters, bool sampling)
    : counters_(counters),
      samples_(sampling ? kQueuedSamples : 1),
      bytes_(sampling ? kQueuedSampleBytes : 1),
      trials_(kQueuedTrials) {}

// The first packet is always passed on, since feedback on a flow may come before its verdict.
void Sampler::on_packet(const Flow& flow, const Frame& frame, Direction direction) {
  const std::size_t size = packets_wanted() ? frame.bytes.size() : 0;
  if (size == 0 && flow.packets() > 1) return;
  if (samples_.write_available() == 0 || bytes_.write_available() < size) {
    ++counters_.samples_lost;
    return;
  }
  bytes_.push(frame.bytes.data(), size);
  push({.flow = flow,
        .direction = direction,
        .link = frame.link,
        .size = static_cast<std::uint32_t>(size),
        .wire_length = frame.wire_length,
        .time = frame.time,
        .clock = frame.clock});
}

void Sampler::pass_on_verdict(const Flow& flow, const Opening* opening) {
  std::optional<ShadowTrial> trial;
  if (shadow_window_ && flow.verdict.judged() && !flow.recalled) {
    const bool fits = trials_.write_available() > 0;
    counters_.trials_lost += !fits;
    if (fits || flow.sampled) {
      trial = {opening->observe(*shadow_window_), *shadow_window_, flow.verdict.class_id,
               flow.model};
    }
    if (fits) trials_.push(*trial);
  }
  if (flow.sampled) push({.flow = flow, .kind = SampleKind::kVerdict, .trial = trial});
}

bool Sampler::take(SampleBatch& batch, SampleRequest wanted) {
  if (wanted.packets != packets_wanted()) packets_wanted_ = wanted.packets;
  Sample sample;
  for (std::size_t taken = 0; taken < kTakenAtOnce && samples_.pop(sample); ++taken) {
    batch.samples.push_back(sample);
    const std::size_t start = batch.bytes.size();
    batch.bytes.resize(start + sample.size);
    if (sample.size > 0) bytes_.pop(&batch.bytes[start], sample.size);
  }
  if (!wanted.trials) return samples_.read_available() > 0;
  const std::size_t start = batch.trials.size();
  batch.trials.resize(start + std::min(trials_.read_available(), kTakenAtOnce));
  if (batch.trials.size() > start) trials_.pop(&batch.trials[start], batch.trials.size() - start);
  return samples_.read_available() + trials_.read_available() > 0;
}

}  // namespace flowsieve
