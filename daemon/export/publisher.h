#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "daemon/dataplane/dataplane.h"
#include "daemon/export/catalog.h"
#include "daemon/export/event_log.h"

namespace flowsieve {

// Whoever hears of events as they happen. Called by the publisher's thread, and must not wait.
class Audience {
 public:
  virtual ~Audience() = default;

  virtual bool listening() const = 0;

  // JSON-RPC notifications, one a line.
  virtual void broadcast(std::string lines, std::size_t count) = 0;
};

// Whoever needs the events as data, interim ones included. Called by the publisher's thread.
class EventListener {
 public:
  virtual ~EventListener() = default;

  virtual void hear(std::span<const FlowEvent> events, const Names& names) = 0;
};

// Turns the workers' events into text, on a thread of its own.
class Publisher {
 public:
  // The log and the audience may be null.
  Publisher(Dataplane& dataplane, const Catalog& catalog, EventLog* log, Audience* audience,
            std::vector<EventListener*> listeners);

  // For any thread. Publishes a JSON object that is about no flow.
  void announce(std::string event);

  // Publishes what the workers have left, once they have stopped.
  void finish() { thread_ = {}; }

 private:
  void run(const std::stop_token& stop);
  void publish(std::span<const FlowEvent> events, std::span<const std::string> announcements);

  Dataplane& dataplane_;
  const Catalog& catalog_;
  EventLog* log_;
  Audience* audience_;
  const std::vector<EventListener*> listeners_;
  std::mutex mutex_;
  std::vector<std::string> announcements_;
  std::uint64_t sequence_ = 0;  // counts the events that were lost too
  std::string lines_;
  std::jthread thread_;
};

}  // namespace flowsieve
