#include <csignal>
#include <ranges>

#include <gmock/gmock.h>

#include "tests/system/daemon/bridged_link.h"

namespace flowsieve::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

// Captures in a folder of the public data, those whose number leaves one of these remainders.
Command some_captures(const std::string& folder, std::size_t modulus, const std::set<int>& kept) {
  const std::set<fs::path> paths(fs::recursive_directory_iterator(data_path("captures/" + folder)),
                                 {});
  Command chosen;
  std::size_t number = 0;
  for (const fs::path& path : paths) {
    if (fs::is_regular_file(path) && kept.contains(static_cast<int>(number++ % modulus)))
      chosen.push_back(path);
  }
  return chosen;
}

class AuditedLink : public BridgedLink {
 protected:
  void bridge_sampling(const Json& more = Json::object()) {
    configuration.merge_patch(more);
    bridge(configuration);
  }

  void start_audit() {
    audit.emplace(Command{program("flowsieve"), "audit", "--socket", daemon->socket(), "-o",
                          files.path("table")});
    ASSERT_TRUE(eventually([&] { return daemon->count("/audit/takers") == 1; })) << audit->err();
  }

  // No faster than the daemon takes them, however slow the machine.
  void send(const std::vector<Bytes>& frames) {
    const RawSocket wire(*client);
    const auto catch_up = [&] {
      ASSERT_TRUE(eventually([&] {
        const Json status = daemon->status();
        return status["packets"]["received"].get<std::uint64_t>() +
                   status["ports"][0]["bypassed"].get<std::uint64_t>() >=
               sent;
      }));
    };
    for (const Bytes& frame : frames) {
      wire.send(frame);
      if (++sent % 256 == 0) catch_up();
    }
    catch_up();
  }

  void send_flows(int count, std::size_t size) {
    std::vector<Bytes> frames;
    for (int i = 0; i < count; ++i) {
      for (const TestFrame& frame : exchange(size, ++last_port).frames())
        frames.push_back(frame.bytes);
    }
    send(frames);
  }

  // Hours pass in seconds here, so each capture gets addresses of its own, lest their flows merge.
  // An audit that falls behind loses samples, so each capture waits for it.
  void replay(const Command& captures) {
    for (const std::string& capture : captures) {
      std::vector<Bytes> frames;
      ++replayed;
      for (Bytes& frame : frames_in(capture)) {
        if (frame.size() < 34 || frame.size() > 1514) continue;
        if (frame[12] == 0x08 && frame[13] == 0x00) {
          for (const int at : {27, 31}) frame[at] ^= replayed;
          for (const int at : {28, 32}) frame[at] ^= replayed >> 8;
        }
        frames.push_back(std::move(frame));
      }
      send(frames);
      ASSERT_TRUE(eventually([&] {
        const Json audited = daemon->status()["audit"];
        return audited["sampled"].get<int>() - audited["labelled"].get<int>() < 150;
      })) << daemon->status();
    }
    ASSERT_TRUE(eventually([&] {
      const Json status = daemon->status();
      return status["flows"]["active"] == 0 && status["audit"]["unlabelled_share"] < 0.1;
    })) << daemon->status();
  }

  void expect_no_loss() const {
    const Json status = daemon->status();
    for (const Json& dropped : status["packets"]["dropped"]) EXPECT_EQ(dropped, 0) << status;
    EXPECT_TRUE(eventually([&] {
      const Json link = Json::parse(server->shell("ip -j -s link show eth0"));
      return link[0]["stats64"]["rx"]["packets"] >= sent;
    }));
  }

  std::vector<Json> verdicts() const {
    std::vector<Json> events = daemon->events();
    std::erase_if(events, [](const Json& event) { return event["event_type"] != "verdict"; });
    return events;
  }

  // Reports on every verdict, and gives the number accepted.
  int report_all_as(const std::string& truth) {
    EXPECT_TRUE(eventually([&] { return verdicts().size() == last_port; }));
    Json reports = Json::array();
    for (const Json& event : verdicts())
      reports.push_back({{"community_id", event["community_id"]}, {"class", truth}});
    return daemon->call("feedback", {{"reports", reports}})["result"]["accepted"];
  }

  Json suspended() const { return daemon->status()["audit"]["suspended"]; }

  Json configuration{
      {"audit", {{"one_in", 1}}},
      {"policy",
       {{"mode", "enforce"}, {"classes", {{"voice", {{"action", "mark"}, {"dscp", 46}}}}}}}};
  std::optional<Process> audit;
  std::uint64_t sent = 0;
  std::uint16_t last_port = 0;
  unsigned replayed = 0;
};

TEST_F(AuditedLink, SuspendsAClassForJustTheModelThatBrokeItsLimit) {
  const std::string state = "STATE_DIRECTORY=" + files.path();
  bridge(configuration, {"env", state});
  const auto voice_packets = [&] {
    return daemon->metric(R"(flowsieve_class_packets_total{class="voice"})");
  };
  const auto marks_voice = [&] {
    const std::uint64_t before = daemon->count("/packets/marked");
    const double judged = voice_packets();
    send_flows(1, kVoiceSize);
    EXPECT_TRUE(eventually([&] { return voice_packets() >= judged + 3; }));
    return daemon->count("/packets/marked") > before;
  };
  send_flows(30, kVoiceSize);
  EXPECT_EQ(report_all_as("game"), 30);
  EXPECT_EQ(report_all_as("game"), 0) << "a flow counts once";
  EXPECT_EQ(suspended(), Json{"voice"});
  EXPECT_EQ(daemon->metric(R"(flowsieve_class_suspended{class="voice"})"), 1);
  EXPECT_TRUE(eventually([&] { return daemon->events().back()["event_type"] == "suspension"; }));
  EXPECT_FALSE(marks_voice());

  ASSERT_EQ(daemon->ctl({"reload"}).status, 0);
  EXPECT_FALSE(marks_voice()) << "the same model again";
  const std::string other = files.write("other.json", sized_model({{"voice", kVoiceSize}}));
  ASSERT_EQ(daemon->ctl({"reload", other}).status, 0);
  EXPECT_TRUE(marks_voice());
  ASSERT_EQ(daemon->ctl({"rollback"}).status, 0);
  EXPECT_FALSE(marks_voice());

  daemon->stop();
  bridge(configuration, {"env", state});
  sent = 0;
  EXPECT_FALSE(marks_voice()) << "after a restart";
  EXPECT_THAT(daemon->ctl({"restore", "bulk"}).err, HasSubstr("bulk is not suspended"));
  ASSERT_EQ(daemon->ctl({"restore", "voice"}).status, 0);
  EXPECT_TRUE(marks_voice());
}

TEST_F(AuditedLink, TakesFeedbackInAnotherSpelling) {
  bridge_sampling();
  send_flows(30, kVoiceSize);
  ASSERT_TRUE(eventually([&] { return verdicts().size() == 30; }));
  for (const Json& event : verdicts()) {
    daemon->call("feedback", {{"community_id", event["community_id"]},
                              {"class", "Voice "},
                              {"knows", Json::array({"VOICE"})}});
  }
  EXPECT_TRUE(suspended().empty());
  const std::string view = daemon->ctl({"--format", "table", "status"}).out;
  EXPECT_THAT(view, testing::ContainsRegex("FAR.voice.[^\n]*too early"));
  EXPECT_THAT(view, HasSubstr("NOT CHECKED: 4 of 5 limits"));
}

TEST_F(AuditedLink, SaysThatTheAuditChecksNoLimitOfAModelOfApps) {
  bridge_sampling();
  start_audit();
  EXPECT_TRUE(eventually([&] {
    return audit->err().find("no limit of the model is being checked") != std::string::npos;
  })) << audit->err();
  send_flows(1, kVoiceSize);
  EXPECT_THAT(daemon->scrape(),
              testing::ContainsRegex("flowsieve_audit_limit_checked.class=.voice[^\n]* 0\n"));
  EXPECT_THAT(daemon->ctl({"--format", "table", "status"}).out,
              HasSubstr("NOT CHECKED: 5 of 5 limits"));
}

TEST_F(AuditedLink, CountsOnlyTheFlowsThatItSampled) {
  bridge_sampling({{"audit", {{"one_in", 4}}}});
  send_flows(400, kVoiceSize);
  const int accepted = report_all_as("voice");
  EXPECT_NEAR(accepted, 100, 50);
  EXPECT_EQ(std::ranges::count_if(verdicts(),
                                  [](const Json& event) { return event.contains("sampled"); }),
            accepted);
  EXPECT_EQ(daemon->count("/audit/reports/ignored"), 400 - accepted);
  EXPECT_TRUE(suspended().empty());
  const Finished check = run({"promtool", "check", "metrics"}, daemon->scrape());
  EXPECT_EQ(check.status, 0) << check.err;
}

TEST_F(AuditedLink, TriesAShadowModelWithoutActingAndPromotesIt) {
  bridge_sampling();
  const std::string candidate =
      files.write("candidate.json", sized_model({{"voice", kUnknownSize}, {"bulk", kBulkSize}}));
  EXPECT_EQ(daemon->ctl({"promote"}).status, 1);
  ASSERT_EQ(daemon->ctl({"shadow", candidate}).status, 0);
  send_flows(60, kBulkSize);
  send_flows(20, kUnknownSize);
  report_all_as("bulk");
  ASSERT_TRUE(eventually([&] { return daemon->count("/shadow/compared") == 80; }));
  ASSERT_TRUE(
      eventually([&] { return !daemon->status()["shadow"]["audit"]["suspended"].empty(); }));
  EXPECT_EQ(daemon->count("/packets/marked"), 0);
  EXPECT_TRUE(suspended().empty());
  const std::string view = daemon->ctl({"--format", "table", "status"}).out;
  EXPECT_THAT(view, HasSubstr("agrees on 75% of 80 flows"));
  EXPECT_THAT(view, testing::ContainsRegex("FAR.voice. +1% +20 +80 .*BROKEN"));

  fs::remove(candidate);
  EXPECT_THAT(daemon->ctl({"promote"}).err, HasSubstr("voice is suspended"));
  EXPECT_EQ(daemon->status()["model"]["source"], candidate);
  EXPECT_EQ(daemon->status()["shadow"], Json());
}

TEST_F(AuditedLink, AuditsAShadowThatLooksFurtherThanTheActiveModel) {
  bridge_sampling();
  ASSERT_EQ(daemon->ctl({"shadow", files.write("candidate.json", model_with_looks())}).status, 0);
  std::vector<Conversation> flows;
  while (flows.size() < 30) flows.push_back(exchange(kUnknownSize, ++last_port));
  const auto send_from = [&](std::size_t first) {
    std::vector<Bytes> frames;
    for (const Conversation& flow : flows) {
      for (const TestFrame& frame : flow.frames() | std::views::drop(first))
        frames.push_back(frame.bytes);
    }
    send(frames);
  };
  send_from(0);
  EXPECT_EQ(report_all_as("game"), 30);
  EXPECT_EQ(daemon->count("/shadow/compared"), 0) << "its later looks are still to come";

  for (Conversation& flow : flows) {
    for (int i = 0; i < 45; ++i) flow.client(kBulkSize).server(kBulkSize);
  }
  send_from(8);
  ASSERT_TRUE(eventually([&] { return daemon->count("/shadow/compared") == 30; }));
  EXPECT_TRUE(
      eventually([&] { return daemon->status()["shadow"]["audit"]["suspended"] == Json{"late"}; }));
  EXPECT_EQ(daemon->count("/shadow/skipped"), 0);
}

TEST_F(AuditedLink, KeepsAllThatTheLooksReadAndLittlePayload) {
  bridge_sampling();
  start_audit();
  Connection samples = Connection::to_path(daemon->files().path("audit.sock"));
  samples.call("samples");
  ASSERT_TRUE(eventually([&] { return daemon->count("/audit/takers") == 2; }));
  Conversation download = Conversation::tcp().handshake();
  for (int size = 1001; size <= 1020; ++size) download.server(size).client(0).client(0);
  std::vector<Bytes> frames;
  for (const Conversation& flow : {download, exchange(kBulkSize, 1, 100)}) {
    for (const TestFrame& frame : flow.frames()) frames.push_back(frame.bytes);
  }
  send(frames);
  for (std::size_t seen = 0; seen < frames.size(); ++seen) {
    const Json sample = Json::parse(samples.line().value())["params"];
    if (sample["length"] < 1000) continue;
    EXPECT_EQ(sample["frame"].get<std::string>().size() > 200, sample["packets"] <= 32) << sample;
  }

  daemon->stop();
  daemon.reset();
  audit->wait();
  std::map<std::string, CsvRow> rows;
  for (const CsvRow& row : csv_rows(read_file(files.path("table/audit-00000001.csv")))) {
    if (row.at("dest_port") == "443") rows[row.at("proto")] = row;
  }
  EXPECT_EQ(rows["TCP"]["data16"], "-1016");
  EXPECT_EQ(split(rows["UDP"]["datagrams"], ' ').size(), kMaxDatagrams);
  EXPECT_EQ(split(rows["UDP"]["gaps"], ' ').size(), kMaxDatagrams);
}

TEST_F(AuditedLink, LetsTheAuditSendFeedbackAndNothingElse) {
  bridge_sampling({{"audit", {{"group", "nogroup"}}}});
  const std::string socket = daemon->files().path("audit.sock");
  EXPECT_EQ(fs::status(socket).permissions(), fs::perms{0660});
  EXPECT_EQ(fs::status(daemon->socket()).permissions(), fs::perms{0600});
  for (const char* method : {"status", "flows", "subscribe", "reload", "rollback", "set_mode",
                             "shadow", "promote", "restore"}) {
    EXPECT_EQ(Connection::to_path(socket).call(method)["error"]["code"], -32601) << method;
  }
  start_audit();
  EXPECT_THAT(read_file("/proc/" + std::to_string(audit->pid()) + "/status"),
              HasSubstr("CapPrm:\t0000000000000000"));
  EXPECT_THAT(run({"ldd", program("flowsieved")}).out, testing::Not(HasSubstr("ndpi")));
}

TEST_F(AuditedLink, LosesNoPacketToAStoppedAudit) {
  bridge_sampling();
  start_audit();
  audit->signal(SIGSTOP);
  send_flows(1200, 1400);
  EXPECT_TRUE(eventually([&] { return daemon->count("/audit/samples_lost/taker") > 0; }));
  audit->signal(SIGKILL);
  send_flows(100, 1400);
  expect_no_loss();
}

TEST_F(AuditedLink, NoticesAnotherNetworkAndFindsTheWayBack) {
  SKIP_WITHOUT_DATA();
  const auto train = [&](Command inputs, const std::string& model) {
    inputs.insert(inputs.begin(), "train");
    // Six packets of any kind carry over badly, so another network moves their scores far.
    inputs.insert(inputs.end(), {"--window", "packets", "--packets", "6", "--kernel", "gaussian"});
    inputs.insert(inputs.end(), {"--classes", "http,tls,dns", "--far", "5%", "-o", model});
    const Finished training = run_flowsieve(inputs);
    ASSERT_EQ(training.status, 0) << training.err;
  };
  const auto show = [&] { std::puts(daemon->ctl({"--format", "table", "status"}).out.c_str()); };
  const auto alarm = [&] { return daemon->metric("flowsieve_drift_ratio") > 0.25; };
  Command homes = some_captures("iot", 2, {0});
  homes.insert(homes.end(), {"--label", "dpi"});
  train(homes, files.path("homes.json"));
  const Json mark{{"action", "mark"}, {"dscp", 10}};
  const Json timeouts{{"udp", 2}, {"tcp_opening", 2}, {"tcp_established", 2}, {"tcp_closed", 2}};
  configuration["policy"]["classes"] = {{"http", mark}, {"tls", mark}, {"dns", mark}};
  bridge_sampling({{"model", files.path("homes.json")}, {"flows", {{"timeouts", timeouts}}}});
  start_audit();

  replay(some_captures("iot", 14, {1}));
  show();
  EXPECT_GT(daemon->count("/drift/flows"), 500);
  EXPECT_FALSE(alarm());
  EXPECT_TRUE(suspended().empty());

  replay(some_captures("android", 4, {0, 1, 2}));
  show();
  EXPECT_TRUE(alarm());
  ASSERT_TRUE(eventually([&] { return !suspended().empty(); }));

  train({files.path("table")}, files.path("phones.json"));
  ASSERT_EQ(daemon->ctl({"shadow", files.path("phones.json")}).status, 0);
  ASSERT_EQ(daemon->ctl({"promote"}).status, 0);
  replay(some_captures("android", 4, {3}));
  show();
  const Json status = daemon->status();
  EXPECT_FALSE(alarm());
  EXPECT_TRUE(suspended().empty());
  EXPECT_LT(status["drift"]["unknown_share"], 0.8) << "naming nothing would keep any limit";
  for (const Json& limit : status["audit"]["limits"]) {
    EXPECT_GT(limit["flows"], 200);
    EXPECT_LE(limit["seen"], limit["limit"]) << limit;
  }
  expect_no_loss();
}

}  // namespace
}  // namespace flowsieve::test
