#include "tests/support/running_daemon.h"

#include <csignal>

#include <gtest/gtest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "io/capture/replay.h"
#include "models/chain/model_file.h"
#include "tests/support/captures.h"

namespace flowsieve::test {
namespace {

sockaddr_un address_of_path(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

template <typename SocketAddress>
Descriptor connected_to(const SocketAddress& address) {
  const auto* general = reinterpret_cast<const sockaddr*>(&address);
  Descriptor socket(::socket(general->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  checked(connect(socket.get(), general, sizeof address), "connect");
  return socket;
}

}  // namespace

std::string sized_model() {
  return sized_model({{"voice", kVoiceSize},
                      {"bulk", kBulkSize},
                      {"banned", kBannedSize},
                      {"web", 80},
                      {"iperf", 37}});
}

std::string sized_model(const std::map<std::string, std::size_t>& classes) {
  Model model{.axes = {{.feature = "data1", .scaling = Scaling::kLinear}},
              .certificate = Certificate{}};
  for (const auto& [name, size] : classes) {
    model.stages.push_back(
        {.name = name,
         .full_window_share = 1,
         .threshold = 0.3F,
         .gaussian = SupportVectors{
             .sigma = 10, .coefficients = {1}, .coordinates = {static_cast<float>(size)}}});
    model.certificate->limits.push_back({.limit = {.called = name, .at_most = 0.01}});
  }
  return write_model(model);
}

std::string model_with_looks() {
  const auto stage = [](const char* name, const char* feature, std::size_t value, float sigma) {
    return Stage{.name = name,
                 .full_window_share = 1,
                 .threshold = 0.3F,
                 .gaussian = SupportVectors{
                     .sigma = sigma,
                     .coefficients = {1},
                     .coordinates = {static_cast<float>(value)},
                     .axes = std::vector<Axis>{{.feature = feature, .scaling = Scaling::kLinear}}}};
  };
  Model model{
      .window = {WindowKind::kData, 6},
      .certificate = Certificate{},
      .stages = {stage("bulk", "data1", kBulkSize, 10), stage("late", "data1", 5000, 10),
                 stage("set-up", "data1", kVoiceSize, 10), stage("call", "sender_interval", 20, 5)},
      .later_looks = std::vector<LaterLook>{
          {.packets = 10, .stages = {stage("late", "data9", kBulkSize, 10)}}}};
  model.stages[2].turn = Turn::kLast;
  model.stages[3].turn = Turn::kRhythm;
  model.stages[3].protocol = Protocol::kUdp;
  for (const Stage& one : model.stages)
    model.certificate->limits.push_back({.limit = {.called = one.name, .at_most = 0.01}});
  return write_model(model);
}

Conversation exchange(std::size_t size, std::uint16_t client_port, int packets) {
  Conversation flow = Conversation::udp();
  flow.from("192.0.2.1", client_port);
  for (int i = 0; i < packets; ++i) i % 2 == 0 ? flow.client(size) : flow.server(size);
  return flow;
}

std::vector<Json> parse_lines(const std::string& text) {
  std::vector<Json> values;
  for (const std::string& line : lines_of(text.substr(0, text.rfind('\n') + 1)))
    values.push_back(Json::parse(line));
  return values;
}

Connection::Connection(Descriptor socket) : socket_(std::move(socket)) {
  const timeval patience{.tv_sec = 60};
  setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

Connection Connection::to_path(const std::string& path) {
  return Connection(connected_to(address_of_path(path)));
}

Connection Connection::to_loopback(std::uint16_t port) {
  return Connection(connected_to(sockaddr_in{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}}));
}

void Connection::send(const std::string& text) const {
  ::send(socket_.get(), text.data(), text.size(), MSG_NOSIGNAL);
}

void Connection::finish_sending() const { shutdown(socket_.get(), SHUT_WR); }

std::optional<std::string> Connection::line() {
  std::array<char, 8192> chunk;
  while (input_.find('\n') == std::string::npos) {
    const ssize_t count = read(socket_.get(), chunk.data(), chunk.size());
    if (count <= 0) return std::nullopt;
    input_.append(chunk.data(), count);
  }
  std::string line = input_.substr(0, input_.find('\n'));
  input_.erase(0, line.size() + 1);
  return line;
}

Json Connection::call(const std::string& method, const Json& parameters) {
  send(Json{{"jsonrpc", "2.0"}, {"id", 1}, {"method", method}, {"params", parameters}}.dump() +
       '\n');
  return Json::parse(line().value());
}

ServiceManager::ServiceManager() : socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_un address = address_of_path(files_.path("notify"));
  checked(bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
}

Command ServiceManager::launcher() const {
  return {"env", "NOTIFY_SOCKET=" + files_.path("notify"), "WATCHDOG_USEC=1000000"};
}

bool ServiceManager::hears(std::string_view news, std::chrono::seconds patience) const {
  return eventually([&] { return next_news().starts_with(news); }, patience);
}

void ServiceManager::forget() const {
  while (!next_news().empty()) continue;
}

std::string ServiceManager::next_news() const {
  std::array<char, 256> message{};
  recv(socket_.get(), message.data(), message.size() - 1, MSG_DONTWAIT);
  return message.data();
}

Daemon::Daemon(const Command& flags, const Json& configuration, Command launcher) {
  files_.write("model.json", sized_model());
  configure(configuration);
  std::filesystem::permissions(files_.path(), std::filesystem::perms::all);  // for another user
  launcher.insert(launcher.end(), {program("flowsieved"), "--config", files_.path("config.json")});
  launcher.insert(launcher.end(), flags.begin(), flags.end());
  process_.emplace(launcher);
  constexpr std::string_view kListener = "metrics http://127.0.0.1:";
  eventually(
      [&] { return !process_->running() || process_->err().find(kListener) != std::string::npos; });
  const std::string said = process_->err();
  if (said.find(kListener) == std::string::npos) throw std::runtime_error("no daemon: " + said);
  metrics_port_ = std::stoi(said.substr(said.find(kListener) + kListener.size()));
}

void Daemon::configure(const Json& configuration) const {
  Json whole{{"model", "model.json"},
             {"socket", "control.sock"},
             {"log", "events.json"},
             {"metrics", "127.0.0.1:0"},
             {"flows", {{"capacity", 16384}}}};
  whole.merge_patch(configuration);
  files_.write("config.json", whole.dump());
}

Json Daemon::call(const std::string& method, const Json& parameters) const {
  return Connection::to_path(socket()).call(method, parameters);
}

Finished Daemon::ctl(const Command& arguments) const {
  Command command{"ctl", "--socket", socket()};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_flowsieve(command);
}

std::string Daemon::scrape() const {
  return run({"curl", "-sS", "--noproxy", "*", "--max-time", "8",
              "http://127.0.0.1:" + std::to_string(metrics_port_) + "/metrics"})
      .out;
}

double Daemon::metric(const std::string& series) const {
  for (const std::string& line : lines_of(scrape())) {
    if (line.starts_with(series + ' ')) return std::stod(line.substr(series.size()));
  }
  throw std::runtime_error("no metric " + series);
}

bool Daemon::has_forwarded(std::uint64_t packets) const {
  return eventually([&] { return count("/packets/forwarded") == packets; });
}

void Daemon::stop() {
  process_->signal(SIGTERM);
  ASSERT_TRUE(eventually([&] { return !process_->running(); }));
  const Finished end = process_->wait();
  EXPECT_EQ(end.status, 0) << end.err;
}

Command capture_bridge(const TempDir& files, const Frames& into_first, const Frames& into_second) {
  const auto device = [&](const std::string& number, const Frames& frames) {
    return "net_pcap" + number + ",rx_pcap=" + files.write("in" + number + ".pcap", pcap(frames)) +
           ",tx_pcap=" + files.path("sent" + number + ".pcap");
  };
  return {"--bridge", device("0", into_first) + "," + device("1", into_second)};
}

Command capture_tap(const TempDir& files, const Frames& frames, bool endless) {
  return {"--tap", "net_pcap0,rx_pcap=" + files.write("in.pcap", pcap(frames)) +
                       (endless ? ",infinite_rx=1" : "")};
}

Frames short_flows(int count) {
  Frames frames;
  for (int port = 0; port < count; ++port)
    frames.push_back(exchange(kVoiceSize, port, 1).frames()[0]);
  return frames;
}

Command endless_new_flows(const TempDir& files) {
  return capture_tap(files, short_flows(1000), true);
}

Json tiny_table() { return {{"flows", {{"capacity", 256}}}, {"log", false}}; }

std::vector<Bytes> frames_in(const std::string& capture_path) {
  const Warn ignore = [](const std::string& /*warning*/) {};
  Replay replay(find_captures({&capture_path, 1}, ignore), ignore);
  std::vector<Bytes> frames;
  for (auto burst = replay.next_burst(); !burst.empty(); burst = replay.next_burst()) {
    for (const Frame& frame : burst) frames.emplace_back(frame.bytes.begin(), frame.bytes.end());
  }
  return frames;
}

}  // namespace flowsieve::test
