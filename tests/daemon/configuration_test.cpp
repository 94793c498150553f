#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "daemon/config/notation.h"
#include "daemon/deployment/deployment.h"
#include "models/chain/model_file.h"
#include "tests/support/running_daemon.h"

namespace flowsieve::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Configuration : public testing::Test {
 protected:
  Settings read(const std::string& text, Flags flags = {}) const {
    flags.config = files.write("config.json", text);
    return read_settings(flags);
  }

  // Empty if the daemon would run with it.
  std::string fault_in(const std::string& text) {
    try {
      warnings = prepare_deployment(read(text), names).warnings;
      return "";
    } catch (const std::runtime_error& fault) {
      return fault.what();
    }
  }

  // A policy for the first class of a model that `alter` makes from the shipped one.
  std::string fault_in_action(const char* action, const std::function<void(Model&)>& alter,
                              bool trust = false) {
    Model model = shipped_model();
    alter(model);
    files.write("model.json", write_model(model));
    nlohmann::json configuration{{"model", "model.json"},
                                 {"policy", {{"trust_shipped_model", trust}}}};
    configuration["policy"]["classes"][model.stages[0].name]["action"] = action;
    return fault_in(configuration.dump());
  }

  static void certify(Model& model) {
    model.certificate =
        Certificate{.limits = {{.limit = {.called = model.stages[0].name, .at_most = 0.123}}}};
  }

  TempDir files;
  ClassNames names;
  std::vector<std::string> warnings;
};

TEST_F(Configuration, ReadsAFileAsEditorsSaveIt) {
  const Settings settings = read(
      "\xef\xbb\xbf// ours\r\n{\"bridge\": \"a, b\", /* two */ \"workers\": 2.0,\r\n"
      "\"log\": \"e.json\", \"model\": null, \"policy\": {\"mode\": \"Enforce\"}}\r\n");
  EXPECT_THAT(settings.dataplane.inputs, ElementsAre("a", "b"));
  EXPECT_EQ(settings.dataplane.workers, 2);
  EXPECT_EQ(settings.service.log, files.path("e.json"));
  EXPECT_EQ(settings.policy.mode, Mode::kEnforce);
}

TEST_F(Configuration, TakesAWholeNumberWithAPoint) {
  const Settings settings =
      read(R"({"policy": {"classes": {"a": {"action": "mark", "dscp": 46.0}}}})");
  EXPECT_EQ(settings.policy.classes.at("a").dscp, 46);
}

TEST_F(Configuration, GivesWayToFlags) {
  const Settings settings = read(R"({"bridge": ["a", "b"], "workers": 2, "log": "x"})",
                                 {.tap = {"c"}, .log = "y", .metrics = "off", .probe = "p"});
  EXPECT_EQ(settings.dataplane.attachment, Attachment::kTap);
  EXPECT_THAT(settings.dataplane.inputs, ElementsAre("c"));
  EXPECT_EQ(settings.dataplane.workers, 2);
  EXPECT_EQ(settings.service, (ServiceOptions{.log = "y",
                                              .socket = "/run/flowsieve/control.sock",
                                              .state = "/run/flowsieve/control.sock.",
                                              .probe = "p"}));
}

TEST_F(Configuration, ListensNowhereForACaptureUnlessAsked) {
  EXPECT_EQ(read_settings({.read = {"a.pcap"}, .probe = "p"}).service,
            ServiceOptions{.probe = "p"});
}

TEST_F(Configuration, NamesThePlaceOfEachFault) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"", "not JSON"},
      {"{\n\"workers\": 2,\n}", "line 3"},
      {"[]", "expected an object"},
      {std::string(5 << 20, ' '), "larger than 4 MiB"},
      {std::string(100, '['), "nested more than 16 deep"},
      {R"({"workers": 1, "workers": 2})", R"("workers" is given twice)"},
      {R"({"workers": "2"})", "workers: expected a whole number from 1 to 64, without quotes"},
      {R"({"flows": {"timeouts": {"upd": 5}}})",
       R"(flows.timeouts: unknown key "upd"; did you mean "udp"?)"},
      {R"({"flows": {"capacity": 1000, "pending": 2000}})",
       "flows.pending: expected a whole number from 64 to 1000"},
      {R"({"audit": {"one_in": 0}})", "audit.one_in: expected a whole number from 1 to"},
      {R"({"ipfix": "127.0.0.1:0"})", "ipfix: expected an address and a port"},
      {R"({"workers": 2, "dataplane": {"cpus": [1]}})", "a CPU for each of 2 workers"},
      {R"({"tap": "a", "bridge": "b,c"})", R"(bridge: give either this or "tap")"},
      {R"({"policy": {"exempt": {"ports": [22, 70000]}}})", "policy.exempt.ports[1]: expected"},
      {R"({"policy": {"classes": {"tls": {"action": "mark"}}}})",
       R"(policy.classes.tls: the key "dscp" is missing)"},
      {R"({"policy": {"classes": {"tls": {"action": "drop", "rate": "1Mbit"}}}})",
       R"(only the action "limit")"},
      {R"({"policy": {"classes": {"tls": {"action": "limit", "rate": 5000}}}})",
       "rate: expected bits a second with a unit"},
      {R"({"policy": {"classes": {"TLS": {"action": "pass"}}}})",
       R"(no such class; did you mean "tls"?)"},
  };
  for (const auto& [text, message] : faults) {
    EXPECT_THAT(fault_in(text),
                testing::AllOf(testing::StartsWith(files.path("config.json")), HasSubstr(message)));
  }
}

TEST_F(Configuration, DropsOnlyByACertifiedLimit) {
  const auto uncertify = [](Model& model) {
    model.certificate.reset();
    ++model.seed;
  };
  EXPECT_THAT(fault_in_action("drop", uncertify, true),
              HasSubstr("certify one with 'flowsieve train"));
  EXPECT_EQ(names.size(), 1);
  EXPECT_EQ(fault_in_action("pass", uncertify), "");
  EXPECT_EQ(fault_in_action("drop", certify), "");
}

TEST_F(Configuration, DropsByTheShippedModelOnlyIfThatIsTrusted) {
  EXPECT_THAT(fault_in_action("drop", [](Model&) {}), HasSubstr("policy.trust_shipped_model"));
  EXPECT_EQ(fault_in_action("drop", [](Model&) {}, true), "");
}

TEST_F(Configuration, WarnsOfAnActionOnFlowsThatEndBeforeTheirVerdict) {
  for (const float share : {0.04F, 0.9F}) {
    EXPECT_EQ(fault_in_action("drop",
                              [&](Model& model) {
                                certify(model);
                                model.stages[0].full_window_share = share;
                                if (model.stages[0].turn == Turn::kLast)
                                  model.stages[0].turn.reset();
                              }),
              "");
    EXPECT_THAT(warnings, testing::Contains(HasSubstr("% of")).Times(share < 0.5 ? 1 : 0));
  }
}

TEST_F(Configuration, WarnsOfAnActionOnAClassThatWaitsForAllLooks) {
  files.write("model.json", model_with_looks());
  for (const std::string name : {"set-up", "call"}) {
    nlohmann::json configuration{{"model", "model.json"}};
    configuration["policy"]["classes"][name]["action"] = "drop";
    EXPECT_EQ(fault_in(configuration.dump()), "");
    EXPECT_THAT(warnings, testing::Contains(HasSubstr("last look")).Times(name == "call" ? 0 : 1));
  }
}

TEST_F(Configuration, TakesTheExamples) {
  for (const char* name : {"tap.json", "bridge.json", "dpdk.json"}) {
    EXPECT_EQ(fault_in(read_file(source_path(std::string("config/") + name))), "");
  }
}

// An unknown key that resembles no other is answered with the list of all that are known.
TEST_F(Configuration, HasTheKeysOfItsSchemaAndItsManual) {
  using nlohmann::json;
  const std::string manual = read_file(source_path("docs/configuration.md"));
  const std::function<void(const json&, const json::json_pointer&)> compare =
      [&](const json& schema, const json::json_pointer& place) {
        if (!schema.contains("properties")) return;
        json probe;
        probe[place / "################"] = 1;
        const std::string fault = fault_in(probe.dump());
        std::vector<std::string> keys;
        for (const auto& property : schema["properties"].items()) {
          keys.push_back(property.key());
          EXPECT_THAT(manual, HasSubstr(property.key() +
                                        (property.value().contains("properties") ? "" : "`")));
          compare(property.value(), place / property.key());
        }
        std::string known = fault.substr(fault.find("one of") + 6);
        std::erase(known, ' ');
        EXPECT_THAT(split(known, ','), testing::UnorderedElementsAreArray(keys));
      };
  compare(json::parse(read_file(source_path("config/configuration.schema.json"))),
          json::json_pointer());
}

TEST(Notation, TakesRatesInBitsOnly) {
  for (const char* text :
       {"5Mbit", "5 Mbit/s", "5mbit", "5Mbps", "5000kbit", "0.005Gbit", "5000000bit"}) {
    EXPECT_EQ(parse_rate(text), 625'000) << text;
  }
  for (const char* text :
       {"5", "5M", "5MB", "5MBps", "5MB/s", "1,5Mbit", "-5Mbit", "0Mbit", "nanbit", "Mbit", ""}) {
    EXPECT_EQ(parse_rate(text), std::nullopt) << text;
  }
}

TEST(Notation, KnowsTheNamesOfCodePoints) {
  const std::map<std::string, std::optional<std::uint8_t>> points{
      {"EF", 46}, {"af11", 10}, {"AF43", 38}, {"CS6", 48},  {"LE", 1},
      {"63", 63}, {"64", {}},   {"AF14", {}}, {"AF51", {}}, {"CS8", {}}};
  for (const auto& [text, value] : points) EXPECT_EQ(parse_dscp(text), value) << text;
}

TEST(Notation, KeepsTheFamiliesOfPrefixesApart) {
  const Address ipv4 = parse_endpoint("192.0.2.9:1")->address;
  const Address ipv6 = parse_endpoint("[2001:db8::9]:1")->address;
  EXPECT_TRUE(parse_prefix("0.0.0.0/0")->holds(ipv4));
  EXPECT_FALSE(parse_prefix("0.0.0.0/0")->holds(ipv6));
  EXPECT_TRUE(parse_prefix("::/0")->holds(ipv6));
  EXPECT_FALSE(parse_prefix("::/0")->holds(ipv4));
  EXPECT_FALSE(parse_prefix("192.0.2.8")->holds(ipv4));
  for (const char* text : {"192.0.2.0/33", "192.0.2", "192.0.2.0/", "7", "host"})
    EXPECT_FALSE(parse_prefix(text)) << text;
}

TEST(Notation, TellsADevicesArgumentsFromTheNextPort) {
  EXPECT_THAT(split_ports("net_memif0,role=server,id=1,0000:3b:00.0"),
              ElementsAre("net_memif0,role=server,id=1", "0000:3b:00.0"));
}

}  // namespace
}  // namespace flowsieve::test
