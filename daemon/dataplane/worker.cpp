#include "daemon/dataplane/worker.h"

#include "core/packet/parser.h"
#include "daemon/dataplane/checksums.h"
#include "daemon/dataplane/kernel_path.h"
#include "io/capture/replay.h"

namespace flowsieve {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kExpiryBudget = 2 * kMaxBurst;

// An idle worker polls for this long before it sleeps, since the next packet is often close behind.
constexpr auto kPollBeforeSleep = 50us;

// A queue that cannot wake its worker must not overflow while that sleeps. Others only need their
// leases renewed and their flows expired.
constexpr auto kLongestNap = 1ms;
constexpr auto kLongestSleep = kLease / 5;

constexpr auto kPulsePeriod = 10ms;

PipelineOptions pipeline_options_for(const DataplaneOptions& options) {
  PipelineOptions pipeline = replay_options();  // with a secret seed
  if (options.attachment != Attachment::kRead) {
    pipeline = {.flows = options.flows / options.workers,
                .openings = options.pending_flows / options.workers,
                .hash_seed = pipeline.hash_seed};
  }
  pipeline.timeouts = options.timeouts;
  pipeline.sample_one_in = options.sample_one_in;
  return pipeline;
}

}  // namespace

Worker::Worker(unsigned index, const DataplaneOptions& options, const Ports& ports,
               const Workers& all)
    : index_(index),
      options_(options),
      ports_(ports),
      all_(all),
      replaying_(options.attachment == Attachment::kRead),
      to_others_(options.workers),
      steering_(options.workers),
      pipeline_(pipeline_options_for(options), recorder_) {
  if (replaying_) recorder_.wait_when_full();
  read_traits();
  start_receiving();
}

void Worker::stop_receiving() {
  queues_.clear();
  doorbell_.unwatch_all();
}

void Worker::read_traits() {
  traits_.clear();
  finishes_checksums_ = false;
  for (const auto& port : ports_) {
    traits_.push_back(port->traits());
    finishes_checksums_ |= port->traits().unfinished_checksums;
  }
}

void Worker::start_receiving() {
  can_await_ports_ = true;
  for (std::size_t at = 0; at < ports_.size(); ++at) {
    Port& port = *ports_[at];
    for (unsigned queue = index_; queue < traits_[at].receive_queues; queue += options_.workers) {
      queues_.push_back({&port, static_cast<std::uint16_t>(at), queue});
      doorbell_.watch(port.descriptor(queue));
      can_await_ports_ &= port.descriptor(queue) >= 0;
    }
  }
}

inline bool Worker::turn() {
  from_ports_ = from_rings_ = 0;
  mode_ = bypassing_.load() ? Mode::kBypass : plan_->mode;
  for (const Queue& queue : queues_) {
    if (!receive(queue)) continue;
    steer();
    classify();
    forward();
  }
  if (receive_handed_over()) {
    classify();
    forward();
  }
  relay();
  recorder_.set_time(time_);
  pipeline_.set_bypassed(mode_ == Mode::kBypass);
  bool sweeping = pipeline_.expire(now_, kExpiryBudget);
  recorder_.publish();
  sweeping |= interim_sweep_.advance(flows(), now_, time_, kExpiryBudget,
                                     [this](const Flow& flow) { recorder_.on_interim(flow); });
  const bool asked = mailbox_.answer();
  return from_ports_ + from_rings_ > 0 || sweeping || asked;
}

void Worker::run() {
  Clock::time_point start = read_clock();
  Clock::time_point last_work = start;
  while (!finished_) {
    const bool tired = options_.idle == Idle::kSleep && start - last_work > kPollBeforeSleep;
    if (tired) doorbell_.arm();
    const bool worked = turn();
    if (tired) worked ? doorbell_.disarm() : rest(start - last_work);
    const Clock::time_point end = read_clock();
    if (worked) {
      counters_.busy += end - start;
      last_work = end;
    }
    start = end;
  }
  recorder_.wait_when_full();
  pipeline_.flush();
  recorder_.publish();
}

// Naps grow with the silence, so that a busy link is never left for long.
void Worker::rest(Clock::duration idle_for) {
  doorbell_.sleep(can_await_ports_ ? kLongestSleep
                                   : std::min<Clock::duration>(idle_for / 8, kLongestNap));
}

// One clock is read each turn. The time of day follows from it.
inline Worker::Clock::time_point Worker::read_clock() {
  const Clock::time_point reading = Clock::now();
  if (replaying_) return reading;
  now_ = std::chrono::floor<Duration>(reading);
  if (now_ >= next_pulse_) pulse();
  time_ = Time(now_.time_since_epoch() + time_offset_);
  return reading;
}

// Any worker may own the next packet, so a port is served only as long as all of them are alive.
void Worker::pulse() {
  if (mode_ == Mode::kBypass && index_ == 0 && plan_->memory)
    plan_->memory->skip(now_ - last_pulse_.load());
  next_pulse_ = now_ + kPulsePeriod;
  last_pulse_.store(now_, std::memory_order_relaxed);
  all_alive_at_ = now_;
  for (const auto& worker : all_) {
    all_alive_at_ = std::min(all_alive_at_, worker->last_pulse_.load(std::memory_order_relaxed));
  }
  time_offset_ = std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch() -
                                              Clock::now().time_since_epoch());
}

bool Worker::rings_are_crowded() const {
  unsigned waiting = 0;
  for (const auto& worker : all_) waiting += worker->inbox_.size() + worker->outbox_.size();
  return waiting > kHandOffRingSize / 2;
}

inline bool Worker::receive(const Queue& queue) {
  if (all_.size() > 1 && traits_[queue.port_index].can_wait && rings_are_crowded()) return false;
  burst_.size = queue.port->receive(queue.number, burst_.mbufs, all_alive_at_);
  if (burst_.size == 0) return false;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < burst_.size; ++i) {
    rte_mbuf* mbuf = burst_.mbufs[i];
    __builtin_prefetch(data_of(mbuf));
    mbuf->port = queue.port_index;
    bytes += mbuf->pkt_len;
  }
  from_ports_ += burst_.size;
  counters_.received += burst_.size;
  counters_.received_bytes += bytes;
  parse_burst();
  return true;
}

inline bool Worker::receive_handed_over() {
  burst_.size = inbox_.pop(burst_.mbufs);
  if (burst_.size == 0) return false;
  from_rings_ += burst_.size;
  for (std::size_t i = 0; i < burst_.size; ++i) __builtin_prefetch(data_of(burst_.mbufs[i]));
  parse_burst();
  if (replaying_) {
    now_ = burst_.frames[burst_.size - 1].clock;
    time_ = burst_.frames[burst_.size - 1].time;
    counters_.received += burst_.size;
    for (std::size_t i = 0; i < burst_.size; ++i)
      counters_.received_bytes += burst_.mbufs[i]->pkt_len;
  }
  return true;
}

void Worker::parse_burst() {
  // What a bridge receives, it can send.
  const std::uint16_t unmarked =
      options_.attachment == Attachment::kBridge ? Frame::kOneSegment : Frame::kUnknownSegments;
  for (std::size_t i = 0; i < burst_.size; ++i) {
    rte_mbuf* mbuf = burst_.mbufs[i];
    Frame& frame = burst_.frames[i];
    if (replaying_) {
      frame = replayed_frame(mbuf);
      continue;
    }
    // Field by field: copying a whole temporary would stall on the narrow stores that made it.
    frame.bytes = {data_of(mbuf), mbuf->data_len};
    frame.time = time_;
    frame.clock = now_;
    frame.wire_length = mbuf->pkt_len;
    frame.link = traits_[mbuf->port].link;
    frame.segment_size = (mbuf->ol_flags & RTE_MBUF_F_RX_LRO) != 0 ? mbuf->tso_segsz : unmarked;
  }
  for (std::size_t i = 0; i < burst_.size; ++i) {
    burst_.outcomes[i].skip = parse(burst_.frames[i], burst_.outcomes[i].packet);
    burst_.outcomes[i].extra_packets = 0;
  }
}

// Hands other workers the packets of their flows, and keeps the rest in order.
inline void Worker::steer() {
  if (all_.size() == 1) return;
  const bool trusting = options_.steering == Steer::kDevice;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < burst_.size; ++i) {
    const Outcome& parsed = burst_.outcomes[i];
    const bool placed = trusting && parsed.packet.visible_to_rss && !parsed.skip;
    const unsigned owner = placed ? index_ : steering_.owner_of(parsed, index_);
    if (owner != index_) {
      to_others_[owner].add(burst_.mbufs[i]);
    } else if (kept++ != i) {
      burst_.mbufs[kept - 1] = burst_.mbufs[i];
      burst_.frames[kept - 1] = burst_.frames[i];
      burst_.outcomes[kept - 1] = parsed;
    }
  }
  if (kept == burst_.size) return;
  counters_.steered += std::exchange(burst_.size, kept) - kept;
  for (std::size_t owner = 0; owner < all_.size(); ++owner) {
    if (to_others_[owner].empty()) continue;
    const Mbufs mbufs = to_others_[owner].take();
    drop(mbufs.subspan(all_[owner]->offer(mbufs)), Drop::kHandOff);
  }
}

unsigned Worker::offer(Mbufs mbufs) {
  const unsigned taken = inbox_.push(mbufs);
  doorbell_.ring();
  return taken;
}

void Worker::classify() {
  if (mode_ == Mode::kBypass) return;
  const std::span outcomes(burst_.outcomes.data(), burst_.size);
  pipeline_.process_parsed({burst_.frames.data(), burst_.size}, outcomes);
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    if (outcomes[i].skip || outcomes[i].verdict.pending()) continue;
    ClassCounters& counters = counters_.classes[index_of(outcomes[i].verdict.class_id)];
    counters.packets += 1 + outcomes[i].extra_packets;
    counters.bytes += burst_.frames[i].wire_length + outcomes[i].extra_bytes();
  }
}

void Worker::forward() {
  const bool enforcing = mode_ == Mode::kEnforce;
  const bool bridging = options_.attachment == Attachment::kBridge;
  for (std::size_t i = 0; i < burst_.size; ++i) {
    rte_mbuf*& mbuf = burst_.mbufs[i];
    const Outcome& outcome = burst_.outcomes[i];
    const auto reason =
        enforcing ? enforcer_.apply(outcome, mbuf, burst_.frames[i].clock) : std::nullopt;
    if (outcome.extra_packets != 0) [[unlikely]]
      count_merged(outcome, reason);
    if (reason) {
      drop({&mbuf, 1}, *reason);
      continue;
    }
    if (finishes_checksums_) finish_checksums(mbuf, outcome.packet);
    outgoing_[bridging ? 1 - mbuf->port : 0].add(mbuf);
  }
  send_batches();
}

// The frame itself is counted as any other.
void Worker::count_merged(const Outcome& outcome, std::optional<Drop> drop) {
  counters_.received += outcome.extra_packets;
  counters_.received_bytes += outcome.extra_bytes();
  (drop ? counters_.dropped[index_of(*drop)] : counters_.forwarded) += outcome.extra_packets;
}

inline void Worker::relay() {
  const Mbufs mbufs(burst_.mbufs.data(), outbox_.pop(burst_.mbufs));
  if (mbufs.empty()) return;
  for (rte_mbuf* mbuf : mbufs) outgoing_[1 - mbuf->port].add(mbuf);
  from_rings_ += mbufs.size();
  send_batches();
}

void Worker::send_batches() {
  for (std::size_t port = 0; port < outgoing_.size(); ++port) {
    if (!outgoing_[port].empty()) send(port, outgoing_[port].take());
  }
}

inline void Worker::send(std::size_t port_index, Mbufs mbufs) {
  if (options_.attachment != Attachment::kBridge) {
    counters_.forwarded += mbufs.size();
    free_buffers(mbufs);
  } else if (const unsigned queues = traits_[port_index].transmit_queues; index_ < queues) {
    const unsigned sent = ports_[port_index]->transmit(index_, mbufs);
    counters_.forwarded += sent;
    counters_.dropped[index_of(Drop::kTransmit)] += mbufs.size() - sent;
  } else {
    Worker& sender = *all_[index_ % queues];
    drop(mbufs.subspan(sender.outbox_.push(mbufs)), Drop::kHandOff);
    sender.doorbell_.ring();
  }
}

void Worker::drop(Mbufs mbufs, Drop reason) {
  counters_.dropped[index_of(reason)] += mbufs.size();
  free_buffers(mbufs);
}

void Worker::use(const Plan& plan, const Limiters& limiters) {
  plan_ = &plan;
  enforcer_.use(plan.policy, limiters);
  pipeline_.use(plan.classifier.get(), plan.model);
  pipeline_.use(plan.memory);
  pipeline_.use(plan.policy.exemptions);
  recorder_.use(plan.policy);
  sampler_.use(plan.shadow_window);
}

void Worker::report(WorkerReport& report) const {
  report.counters = counters_;
  report.pipeline = pipeline_.counters();
  report.flows = flows().size();
  report.capacity = flows().capacity();
  report.pending_flows = pipeline_.pending_flows();
}

}  // namespace flowsieve
