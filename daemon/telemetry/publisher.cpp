#include "daemon/telemetry/publisher.h"

#include <algorithm>

#include "daemon/control/protocol.h"

namespace flowsieve {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kEventBatch = 512;

// Workers wake nobody. Their rings hold far more than the longest pause lets in.
constexpr auto kShortestPause = 500us;
constexpr auto kLongestPause = 8000us;

// `event` is an object, which the sequence number joins.
void append_notification(std::string& out, std::uint64_t sequence, std::string_view event) {
  out.append(kEventOpening)
      .append(R"({"seq":)")
      .append(std::to_string(sequence))
      .append(1, ',')
      .append(event.substr(1))
      .append("}\n");
}

}  // namespace

Publisher::Publisher(Dataplane& dataplane, const Catalog& catalog, EventLog* log,
                     Audience* audience)
    : dataplane_(dataplane),
      catalog_(catalog),
      log_(log),
      audience_(audience),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void Publisher::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "events");
  std::vector<FlowEvent> events(kEventBatch);
  for (auto pause = kShortestPause;;) {
    const bool stopping = stop.stop_requested();
    const std::size_t count = dataplane_.take_events(events);
    if (count > 0) publish({events.data(), count});
    if (count == events.size()) continue;
    if (stopping) return;
    pause = count > 0 ? kShortestPause : std::min(2 * pause, kLongestPause);
    std::this_thread::sleep_for(pause);
  }
}

void Publisher::publish(std::span<const FlowEvent> events) {
  const bool heard = audience_ != nullptr && audience_->listening();
  const std::shared_ptr<const Names> names = catalog_.names();
  std::string notifications;
  lines_.clear();
  for (const FlowEvent& event : events) {
    sequence_ += event.lost_before + std::uint64_t{1};
    if (log_ == nullptr && !heard) continue;
    const std::size_t start = lines_.size();
    names->append_event(lines_, event.flow, event.action, !event.end, event.end);
    if (heard)
      append_notification(notifications, sequence_, std::string_view(lines_).substr(start));
    lines_ += '\n';
  }
  if (heard) audience_->broadcast(std::move(notifications), events.size());
  if (log_ != nullptr) lost_by_log_ += log_->write(lines_);
}

}  // namespace flowsieve
