// What deploy/ ships, held against the real programs.

#include <regex>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/support/running_daemon.h"

namespace flowsieve::test {
namespace {

std::vector<std::string> matches_in(const std::string& text, const std::string& pattern) {
  const std::regex expression(pattern);
  return {std::sregex_token_iterator(text.begin(), text.end(), expression, 1), {}};
}

class Prometheus {
 public:
  explicit Prometheus(const std::vector<std::uint16_t>& target_ports) {
    Json targets;
    for (const auto port : target_ports) targets.push_back(fmt::format("127.0.0.1:{}", port));
    const Json job{{"job_name", "probes"},
                   {"static_configs", Json::array({{{"targets", targets}}})}};
    const Json configuration{
        {"global", {{"scrape_interval", "500ms"}}},
        {"rule_files", Json::array({source_path("deploy/prometheus/alerts.yml")})},
        {"scrape_configs", Json::array({job})}};
    process_.emplace(Command{
        "prometheus", "--config.file=" + files_.write("prometheus.yml", configuration.dump()),
        "--storage.tsdb.path=" + files_.path("data"), "--web.listen-address=127.0.0.1:0"});
    EXPECT_TRUE(eventually([&] { return !addresses().empty(); })) << process_->err();
  }

  // Whether the query gives at least one number.
  bool has_data_for(const std::string& query) const {
    const Json answer = Json::parse(run({"curl", "-s", "--noproxy", "*", "--data-urlencode",
                                         "query=" + query, addresses().at(0) + "/api/v1/query"})
                                        .out,
                                    nullptr, false);
    if (!answer.is_object() || answer["status"] != "success") return false;
    return std::ranges::any_of(answer["data"]["result"],
                               [](const Json& series) { return series["value"][1] != "NaN"; });
  }

 private:
  std::vector<std::string> addresses() const {
    return matches_in(process_->err(), R"("Listening on" address=(\S+))");
  }

  TempDir files_;
  std::optional<Process> process_;
};

std::vector<std::string> dashboard_queries() {
  std::vector<std::string> queries;
  const Json dashboard = Json::parse(read_file(source_path("deploy/grafana/dashboard.json")));
  for (const Json& panel : dashboard["panels"]) {
    for (const Json& target : panel.value("targets", Json::array())) {
      const std::string query =
          std::regex_replace(target["expr"].get<std::string>(), std::regex(R"(\$probe)"), ".+");
      queries.push_back(std::regex_replace(query, std::regex(R"(\$__rate_interval)"), "1m"));
    }
  }
  return queries;
}

TEST(Deploy, EveryQueryOfTheDashboardFindsDataInARealPrometheus) {
  const TempDir inputs;
  // Each SYN after the close begins a new flow, so verdicts keep coming.
  const Frames visit =
      Conversation::tcp().handshake().client(kVoiceSize).server(0).server(900).close().frames();
  Daemon daemon(capture_tap(inputs, visit, true),
                {{"log", false}, {"model", nullptr}, {"audit", {{"one_in", 1000}}}});
  const Prometheus prometheus({daemon.metrics_port()});

  std::vector<std::string> unanswered = dashboard_queries();
  ASSERT_GT(unanswered.size(), 15);
  eventually(
      [&] {
        std::erase_if(unanswered,
                      [&](const std::string& query) { return prometheus.has_data_for(query); });
        return unanswered.empty();
      },
      std::chrono::seconds{60});
  EXPECT_THAT(unanswered, testing::IsEmpty());

  const std::string scraped = daemon.scrape();
  for (const auto& metric :
       matches_in(read_file(source_path("deploy/prometheus/alerts.yml")), R"((flowsieve_\w+))")) {
    EXPECT_NE(scraped.find("# HELP " + metric + ' '), std::string::npos) << metric;
  }
  daemon.stop();
}

TEST(Deploy, AlertsFireOnEachFaultAndNotShortOfIt) {
  const Finished promtool =
      run({"promtool", "test", "rules", source_path("deploy/prometheus/alerts_test.yml")});
  EXPECT_EQ(promtool.status, 0) << promtool.err;
}

// Follows the subcommands that the help lists.
void expect_in_page(const std::string& page, const Command& command) {
  Command asking = command;
  asking.emplace_back("--help");
  const std::string help = run(asking).out;
  for (const std::string& option : matches_in(help, R"(\n  (?:-\w,)?(--[a-z-]+))")) {
    EXPECT_NE(page.find(option), std::string::npos) << command.back() << ' ' << option;
  }
  for (const std::string& name : matches_in(help, R"(\n  ([a-z]+)  )")) {
    EXPECT_NE(page.find(name), std::string::npos) << name;
    asking.back() = name;
    expect_in_page(page, asking);
  }
}

TEST(Deploy, ManPagesNameEveryCommandAndOption) {
  for (const std::string page : {"flowsieve.1", "flowsieved.8"}) {
    const std::string text =
        std::regex_replace(read_file(source_path("deploy/man/" + page)), std::regex(R"(\\-)"), "-");
    expect_in_page(text, {program(page.substr(0, page.size() - 2))});
  }
}

}  // namespace
}  // namespace flowsieve::test
