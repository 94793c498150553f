#include "daemon/dataplane/worker.h"

#include <algorithm>

#include "core/packet/parser.h"
#include "daemon/dataplane/checksums.h"

namespace flowsieve {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kExpiryBudget = 2 * kMaxBurst;

// An idle worker polls for this long before it sleeps, since the next packet is often close behind.
constexpr auto kPollBeforeSleep = 50us;

// A queue that cannot wake its worker must not overflow while that sleeps.
constexpr auto kLongestPolledSleep = 1ms;

// Otherwise a worker wakes only to expire flows and to show that it is alive.
constexpr auto kLongestSleep = kLongestSilence / 5;

constexpr auto kHeartbeatPeriod = 10ms;

// Taps take turns in the order of their packets, give or take this much, which keeps bursts long.
constexpr auto kTapSlack = 500us;

void parse_frames(Burst& burst) {
  for (std::size_t i = 0; i < burst.size; ++i) {
    burst.outcomes[i].skip = parse(burst.frames[i], burst.outcomes[i].packet);
    burst.outcomes[i].extra_packets = 0;
  }
}

}  // namespace

Worker::Worker(unsigned index, const DataplaneOptions& options, const PipelineOptions& pipeline,
               const Ports& ports, const Workers& all)
    : index_(index),
      options_(options),
      ports_(ports),
      all_(all),
      to_others_(options.workers),
      steering_(options.workers),
      pipeline_(pipeline, recorder_) {
  if (!live_) recorder_.wait_when_full();
  start_receiving();
}

inline bool Worker::turn() {
  from_ports_ = from_rings_ = 0;
  mode_ = bypassing_.load() ? Mode::kBypass : plan_->mode;
  pipeline_.set_bypassed(mode_ == Mode::kBypass);
  for (const Queue& queue : queues_) {
    if (!receive(queue, burst_)) continue;
    steer(burst_);
    classify(burst_);
    enforce(burst_);
    transmit(burst_);
  }
  if (stamped_ && index_ == 0) read_until_ = std::min(now_.clock, next_arrival(nullptr));
  const Instant read_until = stamped_ ? all_.front()->read_until_.load() : now_.clock;
  if (receive_steered(burst_)) {
    classify(burst_);
    enforce(burst_);
    transmit(burst_);
  }
  // Time moves on only as far as no packet is waiting, so that a backlog keeps its gaps.
  if (!stamped_ || from_rings_ < kMaxBurst) flow_clock_ = std::max(flow_clock_, read_until);
  transmit_for_others(burst_);
  const bool sweeping = sweep();
  const bool asked = mailbox_.answer();
  return from_ports_ + from_rings_ > 0 || sweeping || asked;
}

void Worker::run() {
  Clock::time_point start = read_clock();
  Clock::time_point last_work = start;
  while (!finished_) {
    const bool may_sleep = options_.idle == Idle::kSleep && start - last_work > kPollBeforeSleep;
    if (may_sleep) doorbell_.arm();
    const bool worked = turn();
    if (may_sleep) worked ? doorbell_.disarm() : sleep(start - last_work);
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

inline bool Worker::receive(const Queue& queue, Burst& burst) {
  if (steers_ && queue.port->traits().can_wait && rings_are_crowded()) return false;
  if (stamped_) now_.until = std::min(next_arrival(&queue), Instant::max() - kTapSlack) + kTapSlack;
  queue.port->receive(queue.number, burst, now_);
  if (burst.size == 0) return false;
  std::uint64_t bytes = 0;
  for (rte_mbuf* mbuf : Mbufs(burst.mbufs.data(), burst.size)) {
    mbuf->port = queue.port_index;
    bytes += mbuf->pkt_len;
  }
  from_ports_ += burst.size;
  counters_.received += burst.size;
  counters_.received_bytes += bytes;
  // Time is what the frames say, which for a capture is not the machine's.
  if (!live_) {
    now_.clock = burst.frames[burst.size - 1].clock;
    now_.time = burst.frames[burst.size - 1].time;
  }
  parse_frames(burst);
  return true;
}

Instant Worker::next_arrival(const Queue* but) const {
  Instant earliest = Instant::max();
  for (const Queue& queue : queues_) {
    if (&queue != but) earliest = std::min(earliest, queue.port->next_arrival(now_));
  }
  return earliest;
}

// Takes the packets that other workers have steered here.
inline bool Worker::receive_steered(Burst& burst) {
  burst.size = inbox_.pop(burst.mbufs);
  if (burst.size == 0) return false;
  from_rings_ += burst.size;
  for (std::size_t i = 0; i < burst.size; ++i)
    fill_frame(burst.frames[i], burst.mbufs[i], ports_[burst.mbufs[i]->port]->traits(), now_);
  parse_frames(burst);
  return true;
}

// Hands other workers the packets of their flows, and keeps the rest in order.
inline void Worker::steer(Burst& burst) {
  if (!steers_) return;
  const bool trusting = options_.steering == Steer::kDevice;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < burst.size; ++i) {
    const Outcome& parsed = burst.outcomes[i];
    const bool placed = trusting && parsed.packet.visible_to_rss && !parsed.skip;
    const unsigned owner = placed ? index_ : steering_.owner_of(parsed, index_);
    if (owner != index_) {
      to_others_[owner].add(burst.mbufs[i]);
    } else if (kept++ != i) {
      burst.mbufs[kept - 1] = burst.mbufs[i];
      burst.frames[kept - 1] = burst.frames[i];
      burst.outcomes[kept - 1] = parsed;
    }
  }
  if (kept == burst.size) return;
  counters_.steered += std::exchange(burst.size, kept) - kept;
  for (std::size_t owner = 0; owner < all_.size(); ++owner) {
    Batch& batch = to_others_[owner];
    if (!batch.empty()) hand_over(batch.take(), *all_[owner], all_[owner]->inbox_);
  }
}

// A merged frame is counted as one packet wherever mbufs are counted. This step and the next two
// add the other packets that it stands for.
void Worker::classify(Burst& burst) {
  if (mode_ == Mode::kBypass) return;
  for (std::size_t i = 0; stamped_ && i < burst.size; ++i)
    burst.frames[i].clock = flow_clock_ = std::max(flow_clock_, burst.frames[i].clock);
  pipeline_.process_parsed({burst.frames.data(), burst.size}, {burst.outcomes.data(), burst.size});
  for (std::size_t i = 0; i < burst.size; ++i) {
    const Outcome& outcome = burst.outcomes[i];
    if (outcome.extra_packets != 0) [[unlikely]] {
      counters_.received += outcome.extra_packets;
      counters_.received_bytes += outcome.extra_bytes();
    }
    if (outcome.skip || outcome.verdict.pending()) continue;
    ClassCounters& counters = counters_.classes[index_of(outcome.verdict.class_id)];
    counters.packets += 1 + outcome.extra_packets;
    counters.bytes += burst.frames[i].wire_length + outcome.extra_bytes();
  }
}

// Leaves a null mbuf in the place of each packet that it drops.
void Worker::enforce(Burst& burst) {
  if (mode_ != Mode::kEnforce) return;
  for (std::size_t i = 0; i < burst.size; ++i) {
    const Outcome& outcome = burst.outcomes[i];
    if (const auto reason = enforcer_.apply(outcome, burst.mbufs[i], burst.frames[i].clock)) {
      counters_.dropped[index_of(*reason)] += outcome.extra_packets;
      drop({&burst.mbufs[i], 1}, *reason);
      burst.mbufs[i] = nullptr;
    }
  }
}

void Worker::transmit(Burst& burst) {
  const bool finishing = std::ranges::any_of(
      ports_, [](const auto& port) { return port->traits().unfinished_checksums; });
  for (std::size_t i = 0; i < burst.size; ++i) {
    rte_mbuf* mbuf = burst.mbufs[i];
    if (mbuf == nullptr) continue;
    const Outcome& outcome = burst.outcomes[i];
    if (outcome.extra_packets != 0) [[unlikely]]
      counters_.forwarded += outcome.extra_packets;
    if (finishing) finish_checksums(mbuf, outcome.packet);
    outgoing_[bridging_ ? 1 - mbuf->port : 0].add(mbuf);
  }
  send_batches();
}

inline void Worker::transmit_for_others(Burst& burst) {
  burst.size = outbox_.pop(burst.mbufs);
  if (burst.size == 0) return;
  from_rings_ += burst.size;
  for (rte_mbuf* mbuf : Mbufs(burst.mbufs.data(), burst.size)) outgoing_[1 - mbuf->port].add(mbuf);
  send_batches();
}

// Ends idle flows and reports long ones, a bounded number at a time.
inline bool Worker::sweep() {
  recorder_.set_time(now_.time);
  const bool expiring = pipeline_.expire(flow_clock_, kExpiryBudget);
  recorder_.publish();
  const bool reporting =
      interim_sweep_.advance(flows(), now_.clock, now_.time, kExpiryBudget,
                             [this](const Flow& flow) { recorder_.on_interim(flow); });
  return expiring || reporting;
}

// Without a bridge there is nowhere to send, and a packet that passes counts as forwarded.
void Worker::send_batches() {
  for (std::size_t port = 0; port < outgoing_.size(); ++port) {
    const Mbufs mbufs = outgoing_[port].take();
    if (mbufs.empty()) continue;
    if (!bridging_) {
      counters_.forwarded += mbufs.size();
      free_buffers(mbufs);
    } else if (const unsigned queues = ports_[port]->traits().transmit_queues; index_ < queues) {
      const unsigned sent = ports_[port]->transmit(index_, mbufs);
      counters_.forwarded += sent;
      counters_.dropped[index_of(Drop::kTransmit)] += mbufs.size() - sent;
    } else {
      Worker& sender = *all_[index_ % queues];
      hand_over(mbufs, sender, sender.outbox_);
    }
  }
}

void Worker::hand_over(Mbufs mbufs, Worker& to, SharedRing<rte_mbuf*>& ring) {
  const unsigned taken = ring.push(mbufs);
  to.doorbell_.ring();
  drop(mbufs.subspan(taken), Drop::kHandOff);
}

void Worker::drop(Mbufs mbufs, Drop reason) {
  counters_.dropped[index_of(reason)] += mbufs.size();
  free_buffers(mbufs);
}

bool Worker::rings_are_crowded() const {
  unsigned waiting = 0;
  for (const auto& worker : all_) waiting += worker->inbox_.size() + worker->outbox_.size();
  return waiting > kHandOffRingSize / 2;
}

// One clock is read each turn. The time of day follows from it.
inline Worker::Clock::time_point Worker::read_clock() {
  const Clock::time_point reading = Clock::now();
  if (!live_) return reading;
  now_.clock = std::chrono::floor<Duration>(reading);
  if (now_.clock >= next_heartbeat_) heartbeat();
  now_.time = Time(now_.clock.time_since_epoch() + time_offset_);
  return reading;
}

// Any worker may own the next packet, so a port is served only as long as all of them are alive.
void Worker::heartbeat() {
  if (mode_ == Mode::kBypass && index_ == 0 && plan_->memory)
    plan_->memory->skip(now_.clock - last_heartbeat_.load());
  next_heartbeat_ = now_.clock + kHeartbeatPeriod;
  last_heartbeat_.store(now_.clock, std::memory_order_relaxed);
  now_.all_alive_at = now_.clock;
  for (const auto& worker : all_) {
    now_.all_alive_at =
        std::min(now_.all_alive_at, worker->last_heartbeat_.load(std::memory_order_relaxed));
  }
  time_offset_ = std::chrono::floor<Duration>(std::chrono::system_clock::now().time_since_epoch() -
                                              Clock::now().time_since_epoch());
}

// With a queue to poll, sleeps grow with the idle time, so that a busy link is never left for long.
void Worker::sleep(Clock::duration idle_for) {
  doorbell_.sleep(ports_notify_ ? kLongestSleep
                                : std::min<Clock::duration>(idle_for / 8, kLongestPolledSleep));
}

void Worker::start_receiving() {
  ports_notify_ = true;
  for (std::size_t at = 0; at < ports_.size(); ++at) {
    Port& port = *ports_[at];
    for (unsigned queue = index_; queue < port.traits().receive_queues; queue += options_.workers) {
      queues_.push_back({&port, static_cast<std::uint16_t>(at), queue});
      ports_notify_ &= port.notify(queue, doorbell_);
    }
  }
}

void Worker::stop_receiving() {
  queues_.clear();
  doorbell_.unwatch_all();
}

void Worker::use(const Plan& plan, const Limiters& limiters, ShadowPool* shadow_pool) {
  plan_ = &plan;
  enforcer_.use(plan.policy, limiters);
  pipeline_.use(plan.classifier.get(), plan.model);
  pipeline_.use(plan.memory);
  pipeline_.use(plan.policy.exemptions);
  recorder_.use(plan.policy);
  pipeline_.use_shadow(shadow_pool);
  sampler_.use(plan.shadow_looks.value_or(LastLooks{}));
}

void Worker::report(WorkerReport& report) const {
  report.counters = counters_;
  report.pipeline = pipeline_.counters();
  report.flows = flows().size();
  report.capacity = flows().capacity();
  report.pending_flows = pipeline_.pending_flows();
}

}  // namespace flowsieve
