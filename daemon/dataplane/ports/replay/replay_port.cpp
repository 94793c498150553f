#include "daemon/dataplane/ports/replay/replay_port.h"

#include <atomic>
#include <csignal>
#include <thread>

#include "core/packet/parser.h"
#include "daemon/dataplane/ports/buffers.h"
#include "daemon/dataplane/ports/doorbell.h"
#include "daemon/dataplane/ports/eal.h"
#include "daemon/dataplane/ports/ring.h"
#include "daemon/dataplane/ports/steering.h"
#include "daemon/journal/journal.h"
#include "io/capture/replay.h"

namespace flowsieve {
namespace {

// A large buffer holds any headers that the parser follows. Only payload is ever left out.
constexpr unsigned kSmallStride = 2112;
constexpr unsigned kLargeStride = 65'536;
constexpr unsigned kLargeBuffers = 128;

// Each mbuf carries its Frame, with the times and the link type of its capture.
constexpr std::uint16_t kFrameRoom = RTE_ALIGN(sizeof(Frame), RTE_MBUF_PRIV_ALIGN);

Frame& frame_in(rte_mbuf* mbuf) { return *static_cast<Frame*>(rte_mbuf_to_priv(mbuf)); }

void wait_briefly() { std::this_thread::sleep_for(std::chrono::microseconds{50}); }

class ReplayPort final : public Port {
 public:
  explicit ReplayPort(const PortOptions& options)
      : replay_(find_captures(options.inputs, log_warning), log_warning),
        small_(MbufPool::contiguous(buffers_in_transit(1) + options.workers * kHandOffRingSize,
                                    kSmallStride, kFrameRoom)),
        large_(MbufPool::contiguous(kLargeBuffers, kLargeStride, kFrameRoom)),
        steering_(options.workers),
        queues_(options.workers) {
    traits_ = {.receive_queues = options.workers, .live = false, .steered = true};
  }

  void receive(unsigned queue, Burst& burst, const Now& /*now*/) override {
    burst.size = queues_[queue].ring.pop(burst.mbufs);
    for (std::size_t i = 0; i < burst.size; ++i) {
      __builtin_prefetch(data_of(burst.mbufs[i]));
      burst.frames[i] = frame_in(burst.mbufs[i]);
    }
  }

  bool notify(unsigned queue, Doorbell& doorbell) override {
    queues_[queue].doorbell = &doorbell;
    return true;
  }

  void start(const std::function<void()>& on_end) override {
    reader_ = start_dpdk_thread("replay", [this, on_end](const std::stop_token& stop) {
      while (!stop.stop_requested() && read_burst()) continue;
      ended_ = true;
      on_end();
    });
  }

  // A signal that does nothing gets the thread out of a read from a silent pipe.
  void stop() override {
    if (!reader_.joinable()) return;
    interrupted_ = !ended_;
    reader_.request_stop();
    struct sigaction nothing{};
    nothing.sa_handler = [](int /*signal*/) {};
    sigaction(SIGURG, &nothing, nullptr);
    while (!ended_) {
      pthread_kill(reader_.native_handle(), SIGURG);
      wait_briefly();
    }
    reader_.join();
  }

  void throw_failures() const override {
    if (!interrupted_) replay_.throw_failures();
  }

 private:
  struct Queue {
    Ring<rte_mbuf*> ring{kHandOffRingSize};
    Doorbell* doorbell = nullptr;
    alignas(64) Batch batch;  // on its way into the ring
  };

  // False at the end of the captures.
  bool read_burst() {
    const std::span<const Frame> frames = replay_.next_burst();
    Outcome parsed{};
    for (const Frame& frame : frames) {
      unsigned owner = 0;
      if (traits_.receive_queues > 1) {
        parsed.skip = parse(frame, parsed.packet);
        owner = steering_.owner_of(parsed, 0);
      }
      queues_[owner].batch.add(copy(frame));
    }
    for (Queue& queue : queues_) {
      for (Mbufs left = queue.batch.take(); !left.empty();) {
        left = left.subspan(queue.ring.push(left));
        queue.doorbell->ring();
        if (!left.empty()) wait_briefly();
      }
    }
    return !frames.empty();
  }

  rte_mbuf* copy(const Frame& frame) const {
    const MbufPool& buffers = frame.bytes.size() <= small_.data_room() ? small_ : large_;
    rte_mbuf* mbuf = nullptr;
    while (!buffers.allocate({&mbuf, 1})) wait_briefly();
    mbuf->data_len = std::min<std::size_t>(frame.bytes.size(), buffers.data_room());
    mbuf->pkt_len = std::max<std::size_t>(frame.wire_length, frame.bytes.size());
    std::copy_n(frame.bytes.data(), mbuf->data_len, data_of(mbuf));
    Frame& copied = frame_in(mbuf) = frame;
    copied.bytes = {data_of(mbuf), mbuf->data_len};
    return mbuf;
  }

  Replay replay_;
  MbufPool small_;
  MbufPool large_;
  Steering steering_;
  std::vector<Queue> queues_;
  std::atomic<bool> ended_ = false;
  bool interrupted_ = false;
  std::jthread reader_;
};

}  // namespace

std::unique_ptr<Port> open_replay(const PortOptions& options) {
  return std::make_unique<ReplayPort>(options);
}

}  // namespace flowsieve
