#include <csignal>
#include <list>
#include <set>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "tests/support/running_daemon.h"

namespace flowsieve::test {
namespace {

using testing::HasSubstr;

// 30 voice flows on ports from 2000, and 20 bulk flows from 3000: 400 packets.
Frames fifty_flows() {
  std::vector<Frames> flows(50);
  for (int i = 0; i < 30; ++i) flows[i] = exchange(kVoiceSize, 2000 + i).frames();
  for (int i = 0; i < 20; ++i) flows[30 + i] = exchange(kBulkSize, 3000 + i).frames();
  return merge(flows);
}

class DaemonControl : public testing::Test {
 protected:
  void SetUp() override { ASSERT_TRUE(daemon.has_forwarded(400)); }
  void TearDown() override { daemon.stop(); }

  TempDir inputs;
  Daemon daemon{capture_tap(inputs, fifty_flows()), {{"workers", 2}}};
};

TEST_F(DaemonControl, ListsEachFlowOnceOverItsPages) {
  std::multiset<int> ports;
  Json query{{"limit", 7}};
  do {
    const Json page = daemon.call("flows", query)["result"];
    EXPECT_LE(page["flows"].size(), 7);
    for (const Json& flow : page["flows"]) ports.insert(flow["src_port"].get<int>());
    query["cursor"] = page["next"];
  } while (!query["cursor"].is_null());
  EXPECT_EQ(ports.size(), 50);
  EXPECT_EQ(std::set(ports.begin(), ports.end()).size(), 50);
}

TEST_F(DaemonControl, FiltersFlows) {
  const auto listed = [&](Command filter) {
    filter.insert(filter.begin(), "flows");
    return parse_lines(daemon.ctl(filter).out).size();
  };
  EXPECT_EQ(listed({"--class", "bulk"}), 20);
  EXPECT_EQ(listed({"--port", "2003"}), 1);
  EXPECT_EQ(listed({"--address", "198.51.100.0/24", "--limit", "41"}), 41);
  EXPECT_EQ(listed({"--address", "198.51.101.0/24"}), 0);
  EXPECT_EQ(listed({"--proto", "tcp"}), 0);
  EXPECT_THAT(daemon.ctl({"flows", "--class", "voise"}).err, HasSubstr(R"(did you mean "voice"?)"));
}

TEST_F(DaemonControl, ShowsTablesToPeople) {
  EXPECT_THAT(daemon.ctl({"status", "--format", "table"}).out,
              testing::ContainsRegex("voice +30 +90 "));
  EXPECT_THAT(daemon.ctl({"flows", "--format", "table"}).out,
              testing::ContainsRegex("192.0.2.1:2003 .* voice"));
  EXPECT_THAT(daemon.ctl({"top", "--count", "1"}).out, HasSubstr("50 of 16384 in the table"));
}

TEST_F(DaemonControl, EndsEveryFlowInTheLogAndRemovesItsSocket) {
  daemon.stop();
  EXPECT_EQ(daemon.events().size(), 100);
  EXPECT_FALSE(std::filesystem::exists(daemon.socket()));
}

TEST_F(DaemonControl, KeepsItsModelWhenAReloadFails) {
  const Json before = daemon.status()["model"];
  const Finished end =
      daemon.ctl({"reload", inputs.write("cut.json", sized_model().substr(0, 99))});
  EXPECT_EQ(end.status, 1);
  EXPECT_THAT(end.err, HasSubstr("cut.json: not a usable model"));
  daemon.configure({{"policy", {{"mode", "enforse"}}}});
  daemon.process().signal(SIGHUP);
  EXPECT_TRUE(eventually([&] { return daemon.count("/reloads/failed") == 2; }));
  EXPECT_EQ(daemon.status()["model"], before);
  EXPECT_EQ(daemon.metric("flowsieve_last_reload_successful"), 0);
}

TEST_F(DaemonControl, ReloadsAndRollsBackOnASilentLink) {
  const Json first = daemon.status()["model"]["id"];
  EXPECT_EQ(daemon.ctl({"rollback"}).status, 1);
  ASSERT_EQ(daemon.ctl({"reload", inputs.write("new.json", sized_model({{"a\"b", 50}}))}).status,
            0);
  EXPECT_NE(daemon.status()["model"]["id"], first);
  EXPECT_EQ(daemon.metric(R"(flowsieve_verdicts_total{class="a\"b"})"), 0);

  const Json old_flow = daemon.call("flows", {{"port", 2000}})["result"]["flows"][0];
  EXPECT_EQ(old_flow["class"], "voice");
  EXPECT_EQ(old_flow["model"], first);

  ASSERT_EQ(daemon.ctl({"rollback"}).status, 0);
  EXPECT_EQ(daemon.status()["model"]["id"], first);
}

TEST_F(DaemonControl, KeepsAModeThatWasSetByHandUntilTheFileChangesIt) {
  ASSERT_EQ(daemon.ctl({"mode", "enforce"}).status, 0);
  EXPECT_EQ(daemon.call("reload")["result"]["mode"], "enforce");
  ASSERT_EQ(daemon.ctl({"mode", "observe"}).status, 0);
  daemon.configure({{"policy", {{"mode", "enforce"}}}, {"workers", 3}});
  const Json answer = daemon.call("reload")["result"];
  EXPECT_EQ(answer["mode"], "enforce");
  EXPECT_THAT(answer["warnings"].dump(), HasSubstr("wait for a restart"));
  daemon.call("reload");  // changes nothing, so it does not take the place of what came before
  EXPECT_EQ(daemon.call("rollback")["result"]["mode"], "observe");
}

TEST_F(DaemonControl, ReopensItsLogForRotation) {
  ASSERT_TRUE(eventually([&] { return daemon.events().size() == 50; }));
  const std::string log = daemon.files().path("events.json");
  std::filesystem::rename(log, log + ".1");
  daemon.process().signal(SIGUSR1);
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(log); }));
  daemon.stop();
  EXPECT_EQ(daemon.events().size(), 50);
  EXPECT_EQ(lines_of(read_file(log + ".1")).size(), 50);
}

TEST_F(DaemonControl, AnswersBadRequestsAndRefusesLongOnes) {
  Connection client = Connection::to_path(daemon.socket());
  const auto code_for = [&](const std::string& request) {
    client.send(request + '\n');
    return Json::parse(client.line().value())["error"]["code"];
  };
  EXPECT_EQ(code_for("status"), -32700);
  EXPECT_EQ(code_for(std::string(30'000, '[')), -32700);
  EXPECT_EQ(code_for("7"), -32600);
  EXPECT_EQ(code_for(R"({"id":1,"method":"stats"})"), -32601);
  EXPECT_EQ(code_for(R"({"id":1,"method":"flows","params":{"limit":1e9}})"), -32602);
  EXPECT_EQ(code_for(std::string(100'000, ' ')), -32600);
  EXPECT_EQ(client.line(), std::nullopt);
}

TEST_F(DaemonControl, AnswersABatchAndARequestThatEndsWithoutANewline) {
  Connection client = Connection::to_path(daemon.socket());
  client.send(
      R"([{"jsonrpc":"2.0","method":"set_mode","params":{"mode":"bypass"}},{"jsonrpc":"2.0","id":"x","method":"status"}])");
  client.finish_sending();
  const Json answers = Json::parse(client.line().value());
  ASSERT_EQ(answers.size(), 1);
  EXPECT_EQ(answers[0]["id"], "x");
  EXPECT_EQ(answers[0]["result"]["mode"], "bypass");
}

TEST_F(DaemonControl, KeepsItsSocketFromOtherUsersAndOtherDaemons) {
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(daemon.socket()).permissions(),
            perms::owner_read | perms::owner_write);
  const Finished second =
      run({program("flowsieved"), "--tap", "net_null0", "--socket", daemon.socket()});
  EXPECT_THAT(second.err, HasSubstr("another flowsieved is listening there"));
  EXPECT_EQ(daemon.count("/flows/active"), 50);
}

TEST_F(DaemonControl, ServesMetricsPastIdleClients) {
  std::list<Connection> idle;
  for (int i = 0; i < 300; ++i) {
    idle.push_back(Connection::to_loopback(daemon.metrics_port()));
    if (i % 2 == 0) idle.back().send("GET /metr");
  }
  EXPECT_EQ(daemon.metric("flowsieve_packets_received_total"), 400);
  EXPECT_EQ(daemon.metric(R"(flowsieve_verdicts_total{class="voice"})"), 30);
  EXPECT_EQ(daemon.metric("flowsieve_time_to_verdict_seconds_count"), 50);
  const Finished check = run({"promtool", "check", "metrics"}, daemon.scrape());
  EXPECT_EQ(check.status, 0) << check.out << check.err;
}

TEST_F(DaemonControl, HasEveryMetricInItsManual) {
  const std::string manual = read_file(source_path("docs/metrics.md"));
  std::size_t families = 0;
  for (const std::string& line : lines_of(daemon.scrape())) {
    if (!line.starts_with("# TYPE ")) continue;
    EXPECT_THAT(manual, HasSubstr("| `" + split(line, ' ')[2] + "` |"));
    ++families;
  }
  EXPECT_EQ(std::ranges::count_if(lines_of(manual),
                                  [](const auto& row) {
                                    return row.starts_with("| `flowsieve_") &&
                                           !row.ends_with("† |");
                                  }),
            families);
}

// A bridge whose configuration drops one flow's last three packets.
class DaemonHeldMode : public testing::Test {
 protected:
  // Kills the daemon, if one runs, and starts another.
  void start() {
    daemon.reset();
    std::filesystem::remove(state.path("verdicts.bin"));  // so that the flow is new each time
    daemon.emplace(capture_bridge(inputs, exchange(kBannedSize, 2000).frames()), policy("enforce"),
                   Command{"env", "STATE_DIRECTORY=" + state.path()});
    ASSERT_TRUE(eventually([&] { return daemon->count("/packets/received") == 8; }));
  }

  static Json policy(const std::string& mode) {
    return {{"policy", {{"mode", mode}, {"classes", {{"banned", {{"action", "drop"}}}}}}}};
  }

  // Until the mode is saved. While the disk is slow, the answer comes first and has a warning.
  void set_mode(const std::string& mode) {
    ASSERT_TRUE(eventually([&] { return daemon->ctl({"mode", mode}).err.empty(); }));
  }

  void expect_to_last_until_lifted(const std::string& mode) {
    const std::string advice = "'flowsieve ctl mode enforce' lifts it";
    start();
    set_mode(mode);
    start();
    ASSERT_EQ(daemon->status()["mode"], mode);
    EXPECT_TRUE(daemon->has_forwarded(8));
    EXPECT_THAT(daemon->process().err(), HasSubstr(advice));

    daemon->configure(policy("observe"));
    EXPECT_EQ(daemon->call("reload")["result"]["mode"], mode);
    EXPECT_EQ(daemon->call("rollback")["result"]["mode"], mode);
    daemon->configure(policy("enforce"));
    EXPECT_THAT(daemon->ctl({"reload"}).err, HasSubstr(advice));
    daemon->stop();
    start();
    EXPECT_EQ(daemon->status()["mode"], mode);

    set_mode("enforce");
    start();
    EXPECT_EQ(daemon->status()["mode"], "enforce");
    EXPECT_TRUE(eventually([&] { return daemon->count("/packets/dropped/policy") == 3; }));
    EXPECT_TRUE(daemon->has_forwarded(5));
  }

  TempDir inputs;
  TempDir state;
  std::optional<Daemon> daemon;
};

TEST_F(DaemonHeldMode, ABypassLastsUntilItIsLifted) { expect_to_last_until_lifted("bypass"); }

TEST_F(DaemonHeldMode, SoDoesObserveOverAFileThatEnforces) {
  expect_to_last_until_lifted("observe");
}

TEST_F(DaemonHeldMode, ADamagedFileIsABypass) {
  for (const char* text : {"", R"({"format":1,"mo)", "[]", R"({"mode":"enforse"})"}) {
    state.write("mode.json", text);
    start();
    EXPECT_EQ(daemon->status()["mode"], "bypass");
    EXPECT_THAT(daemon->process().err(), HasSubstr("mode.json: damaged"));
  }
}

TEST_F(DaemonHeldMode, BypassesAndWarnsWhenItCannotSave) {
  start();
  std::filesystem::create_directory(state.path("mode.json"));
  Finished end;
  EXPECT_TRUE(eventually([&] {
    end = daemon->ctl({"mode", "bypass"});
    return end.err.find("cannot write") != std::string::npos;
  }));
  EXPECT_EQ(end.status, 0);
  EXPECT_THAT(end.err, HasSubstr("a restart would not"));
  EXPECT_EQ(daemon->status()["mode"], "bypass");
}

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)  // which take memory too
TEST(DaemonReload, TakesLittleMemoryForALongListOfNumbers) {
  const TempDir files;
  Daemon daemon(capture_tap(files, {}));
  const auto peak_kibibytes = [&] {
    const std::string text =
        read_file("/proc/" + std::to_string(daemon.process().pid()) + "/status");
    return std::stol(text.substr(text.find("VmHWM:") + 6));
  };
  std::string model = R"({"notes":[0)";
  for (int i = 0; i < 4'000'000; ++i) model += ",0";
  model += "]," + sized_model().substr(1);
  const long before = peak_kibibytes();
  EXPECT_EQ(daemon.ctl({"reload", files.write("long.json", model)}).status, 0);
  EXPECT_LT(peak_kibibytes() - before, 64 << 10);
  daemon.stop();
}
#endif

TEST(DaemonEvents, AStuckSubscriberStopsNothingAndSeesItsGap) {
  const TempDir files;
  Daemon daemon(endless_new_flows(files), tiny_table());
  Connection subscriber = Connection::to_path(daemon.socket());
  subscriber.call("subscribe");
  ASSERT_TRUE(eventually([&] { return daemon.count("/events/lost/subscriber") > 0; }));
  const std::uint64_t forwarded = daemon.count("/packets/forwarded");
  EXPECT_TRUE(eventually([&] { return daemon.count("/packets/forwarded") > forwarded + 100'000; }));

  const auto next_number = [&] {
    const std::string line = subscriber.line().value();
    return std::stoull(line.substr(line.find(R"("seq":)") + 6));
  };
  std::uint64_t last = next_number();
  std::uint64_t next = next_number();
  for (int i = 0; i < 1'000'000 && next == last + 1; ++i) last = std::exchange(next, next_number());
  EXPECT_GT(next, last + 1);
  daemon.stop();
}

TEST(DaemonEvents, AFullDiskStopsNothing) {
  const TempDir files;
  Json configuration = tiny_table();
  configuration["log"] = "/dev/full";
  Daemon daemon(endless_new_flows(files), configuration);
  ASSERT_TRUE(eventually([&] { return daemon.count("/events/lost/log") > 100'000; }));
  daemon.stop();
  EXPECT_THAT(lines_of(daemon.process().err()),
              testing::Contains(HasSubstr("No space left")).Times(1));
}

TEST(DaemonEvents, AStuckLogReaderStopsNothingAndGetsWholeLines) {
  const TempDir files;
  Json configuration = tiny_table();
  configuration["log"] = files.path("pipe");
  ASSERT_EQ(mkfifo(files.path("pipe").c_str(), 0600), 0);
  const Descriptor stuck(open(files.path("pipe").c_str(), O_RDWR | O_CLOEXEC));
  Daemon daemon(endless_new_flows(files), configuration);
  ASSERT_TRUE(eventually([&] { return daemon.count("/events/lost/log") > 0; }));
  EXPECT_EQ(parse_lines(run({"head", "-n", "1000", files.path("pipe")}).out).size(), 1000);
  daemon.stop();
}

TEST(DaemonService, TellsItsManagerOfEachStep) {
  const TempDir files;
  const ServiceManager manager;
  Daemon daemon(capture_tap(files, {}), Json::object(), manager.launcher());
  EXPECT_TRUE(manager.hears("READY=1"));
  EXPECT_TRUE(manager.hears("WATCHDOG=1"));
  daemon.process().signal(SIGHUP);
  EXPECT_TRUE(manager.hears("RELOADING=1\nMONOTONIC_USEC="));
  EXPECT_TRUE(manager.hears("READY=1"));
  daemon.process().signal(SIGTERM);
  EXPECT_TRUE(manager.hears("STOPPING=1"));
  EXPECT_EQ(daemon.process().wait().status, 0);
}

}  // namespace
}  // namespace flowsieve::test
