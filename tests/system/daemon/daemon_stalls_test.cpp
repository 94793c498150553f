// Each test blocks something that the daemon uses, and expects it to answer all the same.

#include <csignal>
#include <list>
#include <thread>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <netinet/in.h>
#include <pty.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "tests/support/captures.h"
#include "tests/support/running_daemon.h"

namespace flowsieve::test {
namespace {

using testing::HasSubstr;

std::string make_fifo(const std::string& path) {
  std::filesystem::remove(path);
  checked(mkfifo(path.c_str(), 0600), path);
  return path;
}

// Returns once a reader has the pipe open. That reader then waits for as long as the result lives.
Descriptor await_reader(const std::string& fifo) {
  Descriptor writer;
  EXPECT_TRUE(eventually([&] {
    writer = Descriptor(open(fifo.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC));
    return writer.get() >= 0;
  }));
  return writer;
}

Connection ask_without_waiting(const Daemon& daemon, const std::string& method,
                               const Json& parameters = Json::object()) {
  Connection client = Connection::to_path(daemon.socket());
  client.send(Json{{"id", 1}, {"method", method}, {"params", parameters}}.dump() + '\n');
  return client;
}

Json ask_for_bypass(const Daemon& daemon) {
  Json answer = daemon.call("set_mode", {{"mode", "bypass"}});
  EXPECT_EQ(answer["result"]["mode"], "bypass") << answer;
  return answer["result"];
}

class DaemonHungLoad : public testing::TestWithParam<std::string> {};

TEST_P(DaemonHungLoad, DelaysNothingElse) {
  const TempDir files;
  const ServiceManager manager;
  Daemon daemon(capture_tap(files, {}), Json::object(), manager.launcher());
  const bool by_signal = GetParam().ends_with(".json");
  const std::string fifo = make_fifo(daemon.files().path(GetParam()));
  std::optional<Connection> client;
  if (by_signal) {
    daemon.process().signal(SIGHUP);
  } else {
    client = ask_without_waiting(daemon, GetParam(), {{"model", fifo}});
  }
  const Descriptor silent = await_reader(fifo);

  manager.forget();
  ASSERT_TRUE(manager.hears("WATCHDOG=1"));
  ask_for_bypass(daemon);
  EXPECT_EQ(daemon.status()["mode"], "bypass");
  EXPECT_EQ(daemon.metric("flowsieve_packets_received_total"), 0);
  manager.forget();
  daemon.stop();
}

INSTANTIATE_TEST_SUITE_P(, DaemonHungLoad,
                         testing::Values("reload", "shadow", "model.json", "config.json"));

TEST(DaemonStalls, AHungReloadGivesWayToTheNext) {
  const TempDir files;
  Daemon daemon(capture_tap(files, {}));
  const std::string fifo = make_fifo(files.path("pipe"));
  Connection first = ask_without_waiting(daemon, "reload", {{"model", fifo}});
  const Descriptor silent = await_reader(fifo);

  const std::string next = files.write("next.json", sized_model({{"web", 80}}));
  EXPECT_EQ(daemon.call("reload", {{"model", next}})["result"]["model"]["source"], next);
  EXPECT_THAT(first.line().value(), HasSubstr("gave up after 5 s"));
  EXPECT_EQ(daemon.status()["reloads"], Json({{"succeeded", 1}, {"failed", 1}}));
  daemon.stop();
}

TEST(DaemonStalls, ASlowReloadEndsWellAndLeavesTheBypass) {
  const TempDir files;
  Daemon daemon(capture_tap(files, {}));
  const std::string fifo = make_fifo(files.path("pipe"));
  Connection client = ask_without_waiting(daemon, "reload", {{"model", fifo}});
  {
    const Descriptor writer = await_reader(fifo);
    ask_for_bypass(daemon);
    const std::string model = sized_model({{"web", 80}});
    ASSERT_EQ(write(writer.get(), model.data(), model.size()), model.size());
  }
  const Json answer = Json::parse(client.line().value())["result"];
  EXPECT_EQ(answer["model"]["source"], fifo);
  EXPECT_EQ(answer["mode"], "bypass");
  daemon.stop();
}

TEST(DaemonStalls, AnswersBehindIdleClientsAndSubscribers) {
  const TempDir files;
  Daemon daemon(capture_tap(files, {}));
  std::list<Connection> clients;
  for (int i = 0; i < 150; ++i) {
    const Json answer =
        clients.emplace_back(Connection::to_path(daemon.socket())).call("subscribe");
    EXPECT_EQ(answer.contains("result"), i < 128);
  }
  for (int i = 0; i < 300; ++i) clients.push_back(Connection::to_path(daemon.socket()));
  ask_for_bypass(daemon);
  EXPECT_EQ(daemon.count("/events/subscribers"), 128);
  daemon.stop();
}

TEST(DaemonStalls, AnswersAndSavesAtTheDescriptorLimit) {
  const TempDir files;
  Daemon daemon(capture_tap(files, {}), Json::object(), {"prlimit", "--nofile=100"});
  std::list<Connection> clients;
  for (int i = 0; i < 120; ++i) clients.push_back(Connection::to_loopback(daemon.metrics_port()));
  for (int i = 0; i < 120; ++i) clients.push_back(ask_without_waiting(daemon, "subscribe"));
  for (int i = 0; i < 120; ++i) clients.push_back(Connection::to_path(daemon.socket()));
  ask_for_bypass(daemon);
  EXPECT_TRUE(eventually([&] { return std::filesystem::exists(daemon.socket() + ".mode.json"); }));
  EXPECT_EQ(daemon.metric("flowsieve_packets_received_total"), 0);
  daemon.stop();
}

TEST(DaemonStalls, BypassesWhileAWorkerIsStuckAndRequestsPileUp) {
  const TempDir files;
  Daemon daemon(capture_tap(files, {}), {{"workers", 2}});
  pid_t worker = 0;
  const std::string tasks = "/proc/" + std::to_string(daemon.process().pid()) + "/task";
  ASSERT_TRUE(eventually([&] {
    for (const auto& task : std::filesystem::directory_iterator(tasks)) {
      if (read_file(task.path() / "comm") == "worker-1\n")
        worker = std::stoi(task.path().filename());
    }
    return worker != 0;
  }));
  ASSERT_EQ(ptrace(PTRACE_SEIZE, worker, nullptr, nullptr), 0);
  ptrace(PTRACE_INTERRUPT, worker, nullptr, nullptr);
  waitpid(worker, nullptr, __WALL);

  std::list<Connection> waiting;
  for (int i = 0; i < 200; ++i) waiting.push_back(ask_without_waiting(daemon, "flows"));
  Connection earlier = ask_without_waiting(daemon, "set_mode", {{"mode", "enforce"}});
  EXPECT_TRUE(
      eventually([&] { return daemon.process().err().ends_with("flowsieved: mode enforce\n"); }));
  EXPECT_NO_THROW(EXPECT_THAT(ask_for_bypass(daemon)["warnings"].dump(), HasSubstr("is stuck")));
  ptrace(PTRACE_DETACH, worker, nullptr, nullptr);
  EXPECT_EQ(daemon.status()["mode"], "bypass");
  daemon.stop();
}

TEST(DaemonStalls, GoesOnWithStandardErrorStalledAndCountsWhatItLost) {
  const TempDir files;
  const std::string fifo = make_fifo(files.path("pipe"));
  const Descriptor pipe(open(fifo.c_str(), O_RDWR | O_NONBLOCK | O_CLOEXEC));
  Daemon daemon(capture_tap(files, {}), Json::object(),
                {"sh", "-c", R"(sed -u /ready:/q <"$0" >&2 & exec "$@" 2>"$0")", fifo});
  const auto fill = [&] {
    while (write(pipe.get(), "\n", 1) == 1) continue;
  };
  fill();
  ask_for_bypass(daemon);
  for (int i = 0; i < 200; ++i) daemon.call("reload", {{"model", std::string(3000, 'x')}});

  std::string said;
  EXPECT_TRUE(eventually([&] {
    std::array<char, 1 << 16> chunk;
    said.append(chunk.data(), std::max<ssize_t>(0, read(pipe.get(), chunk.data(), chunk.size())));
    return said.ends_with(" messages\n");
  }));
  const auto told = std::ranges::count_if(
      lines_of(said), [](const auto& line) { return line.ends_with("File name too long"); });
  EXPECT_THAT(said, HasSubstr("standard error lost " + std::to_string(200 - told) + " messages"));
  fill();
  daemon.stop();
}

// The daemon's standard output, and its other end.
struct StandardOutput {
  explicit StandardOutput(const std::string& kind) {
    std::array<int, 2> ends{};
    if (kind == "pipe") checked(pipe(ends.data()), kind);
    if (kind == "socket") checked(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), kind);
    if (kind == "terminal")
      checked(openpty(ends.data(), &ends[1], nullptr, nullptr, nullptr), kind);
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
    fcntl(reader.get(), F_SETFL, O_NONBLOCK);
  }

  Command launcher() const {
    return {"bash", "-c", R"(exec "$@" >&"$0")", std::to_string(writer.get())};
  }

  std::string take(std::size_t most = 4 << 20) const {
    std::string text(most, '\0');
    text.resize(std::max<ssize_t>(0, read(reader.get(), text.data(), text.size())));
    return text;
  }

  Descriptor reader;
  Descriptor writer;
};

// A UDP port that takes records and reads none.
struct Collector {
  Collector() {
    sockaddr_in place{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof place;
    checked(bind(port.get(), reinterpret_cast<sockaddr*>(&place), size), "bind");
    getsockname(port.get(), reinterpret_cast<sockaddr*>(&place), &size);
    address = "127.0.0.1:" + std::to_string(ntohs(place.sin_port));
  }

  Descriptor port{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  std::string address;
};

class DaemonStalledLog : public testing::TestWithParam<std::string> {};

TEST_P(DaemonStalledLog, StopsNeitherSubscribersNorIpfixNorSigterm) {
  const TempDir files;
  const StandardOutput output(GetParam());
  Json configuration = tiny_table();
  const Collector collector;
  configuration.update({{"log", "-"}, {"ipfix", collector.address}});
  Daemon daemon(endless_new_flows(files), configuration, output.launcher());
  ASSERT_TRUE(eventually([&] { return daemon.count("/events/lost/log") > 0; }));

  const std::uint64_t sent = daemon.count("/ipfix/sent");
  EXPECT_TRUE(eventually([&] { return daemon.count("/ipfix/sent") > sent; }));
  EXPECT_EQ(parse_lines(daemon.ctl({"watch", "--count", "3"}).out).size(), 3);
  EXPECT_EQ(fcntl(output.writer.get(), F_GETFL) & O_NONBLOCK, 0);
  daemon.stop();
  if (GetParam() == "terminal") return;  // which takes any number of bytes
  const std::string text = output.take();
  EXPECT_THAT(text, testing::EndsWith("}\n"));
  EXPECT_FALSE(parse_lines(text).empty());
}

INSTANTIATE_TEST_SUITE_P(, DaemonStalledLog, testing::Values("pipe", "socket", "terminal"));

TEST(DaemonStalls, ASlowReaderDoesNotHoldUpSigtermAndEveryLineIsAccountedFor) {
  const TempDir files;
  const StandardOutput output("pipe");
  Daemon daemon(capture_tap(files, short_flows(4000)), {{"log", "-"}}, output.launcher());
  ASSERT_TRUE(daemon.has_forwarded(4000));
  std::string text;
  std::jthread reader([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds{100}))
      text += output.take(1000);
  });
  ASSERT_NO_FATAL_FAILURE(daemon.stop());
  reader = {};
  text += output.take();
  EXPECT_THAT(text, testing::EndsWith("}\n"));
  const std::size_t lost = 2UL * 4000 - parse_lines(text).size();
  const std::string messages = daemon.process().err();
  const std::size_t end = messages.rfind(" events were lost");
  ASSERT_NE(end, std::string::npos) << messages;
  const std::size_t reported = std::stoul(messages.substr(messages.rfind(' ', end - 1)));
  // The write that was under way counts as lost, and may yet get through before the exit.
  EXPECT_GE(reported, lost);
  EXPECT_LE(reported,
            lost + PIPE_BUF / std::ranges::min(lines_of(text), {}, &std::string::size).size());
}

TEST(DaemonStalls, ASteadyReaderGetsEveryLineAtSigterm) {
  const TempDir files;
  const StandardOutput output("pipe");
  Daemon daemon(capture_tap(files, short_flows(4000)), {{"log", "-"}}, output.launcher());
  ASSERT_TRUE(daemon.has_forwarded(4000));
  std::string text;
  std::jthread reader([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds{50}))
      text += output.take();
  });
  ASSERT_NO_FATAL_FAILURE(daemon.stop());
  reader = {};
  EXPECT_EQ(lines_of(text + output.take()).size(), 2 * 4000);
}

// The log stalls with the capture read to its end, or with the workers waiting.
TEST(DaemonStalls, SigtermEndsAReplayWhoseLogIsStalled) {
  for (const int flows : {500, 60'000}) {
    const TempDir files;
    const StandardOutput output("pipe");
    Command command = output.launcher();
    command.insert(command.end(), {program("flowsieved"), "--log", "-", "--read",
                                   files.write("in.pcap", pcap(short_flows(flows)))});
    Process daemon(command);
    ASSERT_TRUE(eventually([&] {
      int waiting = 0;
      return ioctl(output.reader.get(), FIONREAD, &waiting) == 0 && waiting > 0;
    }));
    daemon.signal(SIGTERM);
    ASSERT_TRUE(eventually([&] { return !daemon.running(); }));
    EXPECT_EQ(daemon.wait().status, 0);
    EXPECT_THAT(daemon.err(), HasSubstr("events were lost"));
  }
}

}  // namespace
}  // namespace flowsieve::test
