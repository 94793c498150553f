#include "daemon/dataplane/feeder.h"

#include <csignal>
#include <cstring>

#include "core/packet/parser.h"
#include "daemon/dataplane/eal.h"
#include "daemon/journal/journal.h"

namespace flowsieve {
namespace {

// A large buffer holds any headers that the parser follows. Only payload is ever left out.
constexpr unsigned kSmallStride = 2112;
constexpr unsigned kLargeStride = 65'536;
constexpr unsigned kLargeBuffers = 128;

void let_workers_catch_up() { std::this_thread::sleep_for(std::chrono::microseconds{50}); }

}  // namespace

Feeder::Feeder(const DataplaneOptions& options, const Workers& workers)
    : workers_(workers),
      replay_(find_captures(options.inputs, log_warning), log_warning),
      small_(BufferPool::contiguous(buffers_in_transit(1) + options.workers * kHandOffRingSize,
                                    kSmallStride, kReplayedFrameSize)),
      large_(BufferPool::contiguous(kLargeBuffers, kLargeStride, kReplayedFrameSize)),
      steering_(options.workers),
      batches_(options.workers) {}

void Feeder::start(std::function<void()> on_end) {
  thread_ = std::jthread([this, on_end = std::move(on_end)](const std::stop_token& stop) {
    const DpdkThread registration("feeder");
    feed(stop);
    ended_ = true;
    on_end();
  });
}

// A signal that does nothing gets the thread out of a read from a silent pipe.
void Feeder::stop() {
  if (!thread_.joinable()) return;
  interrupted_ = !ended_;
  thread_.request_stop();
  struct sigaction nothing{};
  nothing.sa_handler = [](int /*signal*/) {};
  sigaction(SIGURG, &nothing, nullptr);
  while (!ended_) {
    pthread_kill(thread_.native_handle(), SIGURG);
    let_workers_catch_up();
  }
  thread_.join();
}

void Feeder::throw_failures() const {
  if (!interrupted_) replay_.throw_failures();
}

void Feeder::feed(const std::stop_token& stop) {
  Outcome parsed{};
  while (!stop.stop_requested()) {
    const std::span<const Frame> frames = replay_.next_burst();
    if (frames.empty()) break;
    for (const Frame& frame : frames) {
      unsigned owner = 0;
      if (workers_.size() > 1) {
        parsed.skip = parse(frame, parsed.packet);
        owner = steering_.owner_of(parsed, 0);
      }
      rte_mbuf* mbuf = copy(frame);
      batches_[owner].add(mbuf);
    }
    hand_over();
  }
}

inline rte_mbuf* Feeder::copy(const Frame& frame) {
  const BufferPool& buffers = frame.bytes.size() <= small_.data_room() ? small_ : large_;
  rte_mbuf* mbuf = nullptr;
  while (!buffers.allocate({&mbuf, 1})) let_workers_catch_up();
  mbuf->data_len = std::min<std::size_t>(frame.bytes.size(), buffers.data_room());
  mbuf->pkt_len = std::max<std::size_t>(frame.wire_length, frame.bytes.size());
  std::copy_n(frame.bytes.data(), mbuf->data_len, data_of(mbuf));
  Frame& replayed = replayed_frame(mbuf) = frame;
  replayed.bytes = {data_of(mbuf), mbuf->data_len};
  return mbuf;
}

void Feeder::hand_over() {
  for (std::size_t owner = 0; owner < workers_.size(); ++owner) {
    for (Mbufs left = batches_[owner].take(); !left.empty();) {
      left = left.subspan(workers_[owner]->offer(left));
      if (!left.empty()) let_workers_catch_up();
    }
  }
}

}  // namespace flowsieve
