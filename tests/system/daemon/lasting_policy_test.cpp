// Which flows a policy goes on reaching, over timeouts, restarts, bypasses and changes of model.
#include <csignal>

#include <gmock/gmock.h>

#include "models/chain/model_file.h"
#include "tests/system/daemon/bridged_link.h"

namespace flowsieve::test {
namespace {

using testing::HasSubstr;

Json dropping(const std::string& name, const Json& more = Json::object()) {
  Json configuration{
      {"policy", {{"mode", "enforce"}, {"classes", {{name, {{"action", "drop"}}}}}}}};
  configuration.merge_patch(more);
  return configuration;
}

// A TCP connection and a UDP stream that were named `banned` at their start.
class BannedFlows : public BridgedLink {
 protected:
  void start(const Json& configuration = dropping("banned")) {
    bridge(configuration, {"env", "STATE_DIRECTORY=" + state.path()});
  }

  void begin_flows() {
    tcp_.handshake();
    for (int i = 0; i < 3; ++i) tcp_.client(kBannedSize).server(kBannedSize);
    const std::uint64_t before = dropped();
    const RawSocket wire(*client);
    for (const TestFrame& frame : merge({tcp_.frames(), udp_.frames()})) wire.send(frame.bytes);
    ASSERT_TRUE(eventually([&] { return dropped() >= before + 2; }));
  }

  // Sends ten more packets of each flow, of a size that would name no class.
  std::uint64_t dropped_on_resuming() {
    const std::uint64_t before = dropped();
    const std::uint64_t received = tracked();
    const RawSocket wire(*client);
    for (int i = 0; i < 10; ++i) {
      wire.send(tcp_.server(kUnknownSize).frames().back().bytes);
      wire.send(udp_.server(kUnknownSize).frames().back().bytes);
    }
    EXPECT_TRUE(eventually([&] { return tracked() == received + 20; }));
    return dropped() - before;
  }

  void await_timeouts() const {
    ASSERT_TRUE(eventually([&] { return daemon->count("/flows/active") == 0; }));
  }

  static Json short_timeouts() {
    return {{"flows", {{"timeouts", {{"udp", 2}, {"tcp_established", 2}}}}}};
  }

  TempDir state;

 private:
  std::uint64_t dropped() const { return daemon->count("/packets/dropped/policy"); }

  std::uint64_t tracked() const {
    const Json status = daemon->status();
    std::uint64_t packets = 0;
    for (const Json& worker : status["workers"]) packets += worker["packets"].get<std::uint64_t>();
    for (const Json& count : status["packets"]["skipped"]) packets -= count.get<std::uint64_t>();
    return packets;
  }

  Conversation tcp_ = Conversation::tcp();
  Conversation udp_ = exchange(kBannedSize, 2000, 6);
};

TEST_F(BannedFlows, StayDroppedAfterTheirTimeout) {
  start(dropping("banned", short_timeouts()));
  begin_flows();
  await_timeouts();
  EXPECT_EQ(dropped_on_resuming(), 20);
  daemon->stop();
  const Json flow = daemon->events().back();
  EXPECT_EQ(flow["class"], "banned");
  EXPECT_EQ(flow["src_ip"], "192.0.2.1");
  EXPECT_EQ(flow["remembered"], true);
}

TEST_F(BannedFlows, StayDroppedAfterALongBypass) {
  start(dropping("banned", short_timeouts()));
  begin_flows();
  ASSERT_EQ(daemon->ctl({"mode", "bypass"}).status, 0);
  await_timeouts();
  ASSERT_EQ(daemon->ctl({"mode", "enforce"}).status, 0);
  EXPECT_EQ(dropped_on_resuming(), 20);
}

TEST_F(BannedFlows, StayDroppedOverRestartsWithOtherWorkersSizesAndModels) {
  start();
  begin_flows();
  const std::string first_model = daemon->status()["model"]["id"];
  daemon->stop();
  start(dropping("banned", {{"workers", 3}, {"flows", {{"remembered", 5000}}}}));
  daemon->stop();
  start(dropping(
      "banned",
      {{"workers", 2},
       {"model", files.write("new.json", sized_model({{"a", 9}, {"b", 50}, {"banned", 90}}))}}));
  EXPECT_EQ(dropped_on_resuming(), 20);
  EXPECT_EQ(daemon->call("flows")["result"]["flows"].at(0)["model"], first_model);
}

TEST_F(BannedFlows, StayDroppedAfterACrash) {
  const Json small_file = dropping("banned", {{"flows", {{"remembered", 1024}}}});
  start(small_file);
  begin_flows();
  // Two entries, which are all of the file that is not zero between its header and its legend.
  ASSERT_TRUE(eventually([&] {
    const std::string path = state.path("verdicts.bin");
    const std::string file = std::filesystem::exists(path) ? read_file(path) : "";
    int entries = 0;
    const std::size_t end = std::min(file.rfind("{\"classes\":[\"unknown"), file.size());
    for (std::size_t at = 48; at + 24 <= end; at += 24)
      entries += file.compare(at, 8, std::string(8, '\0')) != 0;
    return entries == 2;
  }));
  daemon->process().signal(SIGKILL);
  daemon->process().wait();
  start(small_file);
  EXPECT_EQ(dropped_on_resuming(), 20);
}

TEST(SavedVerdicts, ThatAreDamagedCostOnlyAWarning) {
  const TempDir state;
  const auto run_once = [&] {
    Daemon daemon(capture_tap(state, exchange(kVoiceSize, 2000).frames()), Json::object(),
                  {"env", "STATE_DIRECTORY=" + state.path()});
    EXPECT_TRUE(daemon.has_forwarded(8));
    daemon.stop();
    return std::pair{daemon.events().at(0).contains("remembered"), daemon.process().err()};
  };
  run_once();
  const std::string whole = read_file(state.path("verdicts.bin"));
  EXPECT_EQ(std::filesystem::status(state.path("verdicts.bin")).permissions(),
            std::filesystem::perms{0600});
  for (const std::string& damaged :
       {whole.substr(0, 9), whole.substr(0, whole.size() - 1), "x" + whole}) {
    state.write("verdicts.bin", damaged);
    EXPECT_THAT(run_once(), testing::Pair(false, HasSubstr("verdicts.bin: flows from before")));
  }
  EXPECT_THAT(run_once(), testing::Pair(true, testing::Not(HasSubstr("warning"))));
}

// A flow is named by one model, and another then comes with a policy that drops the class.
class OldVerdict : public testing::Test {
 protected:
  void name_flow(const std::string& model, const Conversation& flow) {
    const Frames frames = flow.frames();
    daemon.emplace(capture_tap(files, frames),
                   Json{{"model", model.empty() ? Json() : Json(files.write("old.json", model))}},
                   Command{"env", "STATE_DIRECTORY=" + files.path()});
    ASSERT_TRUE(daemon->has_forwarded(frames.size()));
  }

  std::string action_after_reload(const std::string& name, const Json& more = Json::object()) {
    Json configuration = dropping(name, more);
    configuration["model"] = files.write("new.json", sized_model({{"tls", 9}, {"banned", 90}}));
    daemon->configure(configuration);
    EXPECT_TRUE(daemon->call("reload").contains("result"));
    const Json flow = daemon->call("flows")["result"]["flows"].at(0);
    EXPECT_EQ(flow["class"], name);
    return flow["action"];
  }

  TempDir files;
  std::optional<Daemon> daemon;
};

TEST_F(OldVerdict, OfACertifiedModelGetsTheNewPolicy) {
  name_flow(sized_model(), exchange(kBannedSize, 2000));
  EXPECT_EQ(action_after_reload("banned"), "drop");
}

TEST_F(OldVerdict, OfTheShippedModelIsDroppedOnlyIfThatIsTrusted) {
  name_flow("", Conversation::tcp()
                    .handshake()
                    .client(517)
                    .server(1448)
                    .server(1448)
                    .server(1100)
                    .client(80)
                    .client(412));
  EXPECT_EQ(action_after_reload("tls"), "pass");
  EXPECT_EQ(action_after_reload("tls", {{"policy", {{"trust_shipped_model", true}}}}), "drop");
}

TEST_F(OldVerdict, WithoutACertificateIsNotDropped) {
  Json model = Json::parse(sized_model());
  model["certificate"]["limits"] = Json::array();
  name_flow(model.dump(), exchange(kBannedSize, 2000));
  EXPECT_EQ(action_after_reload("banned"), "pass");
}

TEST_F(OldVerdict, OfASuspendedClassIsNotDropped) {
  const std::string id = model_id(read_model(files.write("any.json", sized_model())));
  files.write("suspended.json", Json{{"suspended", {{id, {"banned"}}}}}.dump());
  name_flow(sized_model(), exchange(kBannedSize, 2000));
  EXPECT_EQ(action_after_reload("banned"), "pass");
}

TEST_F(OldVerdict, OfUnknownIsNotDroppedIfTheNewModelKnowsMore) {
  name_flow(sized_model(), exchange(kUnknownSize, 2000));
  EXPECT_EQ(action_after_reload("unknown"), "pass");
}

}  // namespace
}  // namespace flowsieve::test
