// A real flowsieved, as its users reach it.
#pragma once

#include <map>
#include <optional>
#include <string>

#include <nlohmann/json.hpp>

#include "io/system/posix.h"
#include "tests/support/conversation.h"
#include "tests/support/process.h"

namespace flowsieve::test {

using Json = nlohmann::json;

// Payload sizes that `sized_model` takes for these classes, when a flow begins with one.
inline constexpr std::size_t kVoiceSize = 200;
inline constexpr std::size_t kBulkSize = 1000;
inline constexpr std::size_t kBannedSize = 400;
inline constexpr std::size_t kUnknownSize = 700;

// A model file that goes by the first payload's size alone, give or take 15 bytes. Every class is
// certified. By default it has the classes above, and "web" and "iperf" for what those clients
// send.
std::string sized_model();
std::string sized_model(const std::map<std::string, std::size_t>& classes);

// A model file with looks at 6 and 10 data packets, and at rhythm. It names "bulk" by the first
// payload's size, "late" by the same size in the ninth, and "call" by 20 ms between a side's
// datagrams, give or take 8. "set-up" begins with kVoiceSize, and waits for the other looks.
std::string model_with_looks();

// A UDP flow of `packets` datagrams, to and fro.
Conversation exchange(std::size_t size, std::uint16_t client_port, int packets = 8);

std::vector<Json> parse_lines(const std::string& text);

// A stream socket whose reads give up after a while.
class Connection {
 public:
  static Connection to_path(const std::string& path);
  static Connection to_loopback(std::uint16_t port);

  void send(const std::string& text) const;
  void finish_sending() const;

  // Nothing once the other side has closed.
  std::optional<std::string> line();

  // The whole response.
  Json call(const std::string& method, const Json& parameters = Json::object());

 private:
  explicit Connection(Descriptor socket);

  Descriptor socket_;
  std::string input_;
};

// Listens as systemd does, and wants a sign of life every second.
class ServiceManager {
 public:
  ServiceManager();

  Command launcher() const;

  // Passes over other news.
  bool hears(std::string_view news, std::chrono::seconds patience = std::chrono::seconds{30}) const;
  void forget() const;

 private:
  std::string next_news() const;

  TempDir files_;
  Descriptor socket_;
};

// Starts with `sized_model`, and with its configuration, socket and log in a folder of its own.
class Daemon {
 public:
  // Returns once it is ready. `configuration` is merged over the defaults. `launcher` goes in front
  // of the command.
  explicit Daemon(const Command& flags, const Json& configuration = Json::object(),
                  Command launcher = {});

  void configure(const Json& configuration) const;

  const TempDir& files() const { return files_; }
  std::string socket() const { return files_.path("control.sock"); }
  std::uint16_t metrics_port() const { return metrics_port_; }
  Process& process() { return *process_; }

  Json call(const std::string& method, const Json& parameters = Json::object()) const;
  Json status() const { return call("status")["result"]; }
  Finished ctl(const Command& arguments) const;
  std::vector<Json> events() const { return parse_lines(read_file(files_.path("events.json"))); }

  // A number in `status`, by its JSON pointer.
  std::uint64_t count(const std::string& path) const {
    return status().at(Json::json_pointer(path));
  }

  // From the daemon's own network namespace.
  std::string scrape() const;
  double metric(const std::string& series) const;

  bool has_forwarded(std::uint64_t packets) const;

  // By SIGTERM. Expects status 0.
  void stop();

 private:
  TempDir files_;
  std::optional<Process> process_;
  std::uint16_t metrics_port_ = 0;
};

// Flags for a bridge of two virtual devices, which receive these frames and write what they send to
// sent0.pcap and sent1.pcap.
Command capture_bridge(const TempDir& files, const Frames& into_first,
                       const Frames& into_second = {});

// Flags for a tap that receives these frames once, or over and over.
Command capture_tap(const TempDir& files, const Frames& frames, bool endless = false);

// Flows of one packet each.
Frames short_flows(int count);

// Over and over through a table that is too small, these make events without end.
Command endless_new_flows(const TempDir& files);
Json tiny_table();

std::vector<Bytes> frames_in(const std::string& capture_path);

}  // namespace flowsieve::test
