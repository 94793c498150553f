#pragma once

#include <mutex>
#include <string>
#include <thread>

#include "daemon/dataplane/dataplane.h"
#include "daemon/export/event_log.h"
#include "daemon/export/name_table.h"

namespace flowsieve {

// A socket whose clients can subscribe. For any thread, and never waits.
class Broadcaster {
 public:
  virtual ~Broadcaster() = default;

  virtual std::uint64_t subscribers() const = 0;

  // JSON-RPC notifications, one a line.
  virtual void broadcast(std::string lines, std::size_t count) = 0;
};

// Takes the events as data, interim ones included. Called by the publisher's thread.
class EventListener {
 public:
  virtual ~EventListener() = default;

  virtual void on_events(std::span<const FlowEvent> events, const NameTable& names) = 0;
};

// Turns the workers' events into text, on a thread of its own.
class Publisher {
 public:
  // The log and the socket may be null.
  Publisher(Dataplane& dataplane, const SharedNameTable& name_table, EventLog* log,
            Broadcaster* socket, std::vector<EventListener*> listeners);

  // For any thread. Publishes a JSON object that is about no flow.
  void announce(std::string event);

  // Publishes what the workers have left, once they have stopped.
  void finish() { thread_ = {}; }

 private:
  void run(const std::stop_token& stop);
  void publish(std::span<const FlowEvent> events, std::span<const std::string> announcements);

  Dataplane& dataplane_;
  const SharedNameTable& name_table_;
  EventLog* log_;
  Broadcaster* socket_;
  const std::vector<EventListener*> listeners_;
  std::mutex mutex_;
  std::vector<std::string> announcements_;
  std::uint64_t sequence_ = 0;  // counts the events that were lost too
  std::string lines_;
  std::jthread thread_;
};

// Sends the batch's packets, and the ends of their flows, as docs/assurance.md describes them.
void publish_samples(const SampleBatch& batch, Broadcaster& socket);

}  // namespace flowsieve
