#include "daemon/export/publisher.h"

#include <algorithm>
#include <utility>

#include "io/events/protocol.h"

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
                     Audience* audience, std::vector<EventListener*> listeners)
    : dataplane_(dataplane),
      catalog_(catalog),
      log_(log),
      audience_(audience),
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
  const bool heard = audience_ != nullptr && audience_->listening();
  const std::shared_ptr<const Names> names = catalog_.names();
  for (EventListener* listener : listeners_) listener->hear(events, *names);

  std::string notifications;
  std::size_t count = 0;
  lines_.clear();
  const auto add_line = [&](std::uint64_t lost_before, auto write) {
    sequence_ += lost_before + 1;
    if (log_ == nullptr && !heard) return;
    const std::size_t start = lines_.size();
    write();
    if (heard)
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
  if (heard) audience_->broadcast(std::move(notifications), count);
  if (log_ != nullptr) log_->write(lines_);
}

}  // namespace flowsieve
