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
      trials_(kQueuedTrials),
      sampled_trials_(sampling ? kQueuedTrials : 1) {}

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

void Sampler::on_trial(const Flow& flow, const Opening* opening) {
  const bool judged = flow.verdict.judged();
  bool audited = false;
  // The shadow's window may have payload where the active model's had none.
  if (opening != nullptr && (judged || !obstacle(opening->observe(shadow_looks_.window)))) {
    const ShadowTrial trial{*opening, shadow_looks_, flow.verdict, flow.model};
    counters_.trials_lost += !trials_.push(trial);
    audited = flow.sampled && samples_.write_available() > 0 && sampled_trials_.push(trial);
  } else {
    counters_.trials_lost += judged;
  }
  if (flow.sampled)
    push({.flow = flow, .kind = audited ? SampleKind::kTrial : SampleKind::kNoTrial});
}

bool Sampler::take(SampleBatch& batch, SampleRequest wanted) {
  if (wanted.packets != packets_wanted()) packets_wanted_ = wanted.packets;
  Sample sample;
  for (std::size_t taken = 0; taken < kTakenAtOnce && samples_.pop(sample); ++taken) {
    batch.samples.push_back(sample);
    const std::size_t start = batch.bytes.size();
    batch.bytes.resize(start + sample.size);
    if (sample.size > 0) bytes_.pop(&batch.bytes[start], sample.size);
    if (sample.kind == SampleKind::kTrial) sampled_trials_.pop(batch.sampled_trials.emplace_back());
  }
  if (!wanted.trials) return samples_.read_available() > 0;
  const std::size_t start = batch.trials.size();
  batch.trials.resize(start + std::min(trials_.read_available(), kTakenAtOnce));
  if (batch.trials.size() > start) trials_.pop(&batch.trials[start], batch.trials.size() - start);
  return samples_.read_available() + trials_.read_available() > 0;
}

}  // namespace flowsieve
