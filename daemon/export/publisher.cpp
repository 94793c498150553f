#include "daemon/export/publisher.h"

#include <algorithm>
#include <utility>

#include <nettle/base64.h>

#include "io/events/eve.h"
#include "io/events/flow_text.h"
#include "io/events/protocol.h"

namespace flowsieve {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kEventBatch = 512;

// Workers do not wake this thread, so it polls. Their rings hold far more than the longest pause
// lets in.
constexpr auto kShortestPause = 500us;
constexpr auto kLongestPause = 8000us;

// `event` is a JSON object, and gets the sequence number as its first member.
void append_notification(std::string& out, std::uint64_t sequence, std::string_view event) {
  out.append(kEventOpening)
      .append(R"({"seq":)")
      .append(std::to_string(sequence))
      .append(1, ',')
      .append(event.substr(1))
      .append("}\n");
}

void append_frame(std::string& out, const Sample& sample, const std::uint8_t* bytes) {
  out += RowText()
             .add(R"(,"direction":)", index_of(sample.direction), R"(,"time":)",
                  sample.time.time_since_epoch().count(), R"(,"clock":)",
                  sample.clock.time_since_epoch().count(), R"(,"link":)", index_of(sample.link),
                  R"(,"length":)", sample.wire_length, R"(,"frame":")")
             .view();
  const std::size_t start = out.size();
  out.resize(start + BASE64_ENCODE_RAW_LENGTH(std::size_t{sample.size}));
  base64_encode_raw(&out[start], sample.size, bytes);
  out += '"';
}

}  // namespace

Publisher::Publisher(Dataplane& dataplane, const SharedNameTable& name_table, EventLog* log,
                     Broadcaster* socket, std::vector<EventListener*> listeners)
    : dataplane_(dataplane),
      name_table_(name_table),
      log_(log),
      socket_(socket),
      listeners_(std::move(listeners)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Publisher::announce(std::string event) {
  const std::scoped_lock lock(mutex_);
  announcements_.push_back(std::move(event));
}

void Publisher::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "events");
  std::vector<FlowEvent> events(kEventBatch);
  for (auto pause = kShortestPause;;) {
    const bool stopping = stop.stop_requested();
    const std::size_t count = dataplane_.take_events(events);
    std::unique_lock lock(mutex_);
    const std::vector<std::string> announcements = std::exchange(announcements_, {});
    lock.unlock();
    if (count > 0 || !announcements.empty()) publish({events.data(), count}, announcements);
    if (count == events.size()) continue;
    if (stopping) return;
    pause = count > 0 ? kShortestPause : std::min(2 * pause, kLongestPause);
    std::this_thread::sleep_for(pause);
  }
}

void Publisher::publish(std::span<const FlowEvent> events,
                        std::span<const std::string> announcements) {
  const bool subscribed = socket_ != nullptr && socket_->subscribers() > 0;
  const std::shared_ptr<const NameTable> names = name_table_.get();
  for (EventListener* listener : listeners_) listener->on_events(events, *names);

  std::string notifications;
  std::size_t count = 0;
  lines_.clear();
  const auto add_line = [&](std::uint64_t lost_before, auto write) {
    sequence_ += lost_before + 1;
    if (log_ == nullptr && !subscribed) return;
    const std::size_t start = lines_.size();
    write();
    if (subscribed)
      append_notification(notifications, sequence_, std::string_view(lines_).substr(start));
    lines_ += '\n';
    ++count;
  };
  for (const FlowEvent& event : events) {
    if (event.interim) continue;
    add_line(event.lost_before,
             [&] { names->append_event(lines_, event.flow, event.action, !event.end, event.end); });
  }
  for (const std::string& event : announcements) add_line(0, [&] { lines_ += event; });
  if (count == 0) return;
  if (subscribed) socket_->broadcast(std::move(notifications), count);
  if (log_ != nullptr) log_->write(lines_);
}

void publish_samples(const SampleBatch& batch, Broadcaster& socket) {
  std::string lines;
  std::size_t count = 0;
  std::size_t offset = 0;
  for (const Sample& sample : batch.samples) {
    if (sample.size == 0 && sample.kind != SampleKind::kEnd) continue;
    lines += RowText()
                 .add(kEventOpening, R"({"flow_id":)", flow_id(sample.flow), R"(,"packets":)",
                      sample.flow.packets(), R"(,"bytes":)", sample.flow.bytes())
                 .view();
    if (sample.size > 0) append_frame(lines, sample, &batch.bytes[offset]);
    offset += sample.size;
    lines += "}}\n";
    ++count;
  }
  if (count > 0) socket.broadcast(std::move(lines), count);
}

}  // namespace flowsieve
