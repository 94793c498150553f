// The JSON Schemas in config/ must say what the programs do.
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/schema_parser.hpp>
#include <valijson/validator.hpp>

#include "daemon/config/settings.h"
#include "io/json/field.h"
#include "models/chain/model_file.h"
#include "tests/support/files.h"

namespace flowsieve::test {
namespace {

using Json = nlohmann::json;
using Place = Json::json_pointer;

// A valid document is changed in one place at a time, and both judges are asked.
class SchemaComparison {
 public:
  SchemaComparison(const std::string& schema_file, std::function<void(const std::string&)> read)
      : text_(Json::parse(read_file(source_path(schema_file)))), read_(std::move(read)) {
    valijson::SchemaParser().populateSchema(valijson::adapters::NlohmannJsonAdapter(text_),
                                            schema_);
  }

  void compare(const Json& document) {
    ASSERT_TRUE(schema_takes(document));
    ASSERT_EQ(fault_in(document), "");
    visit(document, Place(), text_);
  }

  // Keys of the schema that none of the documents had.
  std::set<std::string> unvisited_keys() const {
    std::set<std::string> left;
    std::ranges::set_difference(offered_, visited_, std::inserter(left, left.end()));
    return left;
  }

 private:
  bool schema_takes(const Json& document) const {
    return valijson::Validator().validate(
        schema_, valijson::adapters::NlohmannJsonAdapter(document), nullptr);
  }

  std::string fault_in(const Json& document) const {
    try {
      read_(document.dump());
      return "";
    } catch (const std::runtime_error& fault) {
      return fault.what();
    }
  }

  // A schema cannot state rules that join several keys, so the program may refuse more. It must
  // not refuse a value's type or range, though, where the schema allows it.
  void compare_change(const Json& changed, const std::string& change) const {
    const std::string fault = fault_in(changed);
    if (!schema_takes(changed)) {
      EXPECT_NE(fault, "") << "only the schema refuses " << change;
    } else {
      EXPECT_THAT(
          fault,
          testing::Not(testing::ContainsRegex(
              "is missing|is unknown|expected (a number,|a whole|text|true|a list|an object)")))
          << "only the program refuses " << change;
    }
  }

  void visit(const Json& document, const Place& place, const Json& rule) {
    if (rule.contains("$ref"))
      return visit(document, place, text_.at(Place(rule["$ref"].get<std::string>().substr(1))));
    const auto try_value = [&](const Json& value) {
      Json changed = document;
      changed[place] = value;
      compare_change(changed, place.to_string() + " = " + value.dump());
    };
    for (const Json& value : Json::parse(R"(["?", true, -1, 0.5, [[]], {"?": 1}])"))
      try_value(value);
    for (const Json& value : rule.value("enum", Json::array())) try_value(value);
    for (const char* bound : {"minimum", "maximum"}) {
      if (!rule.contains(bound) || !rule[bound].is_number_integer()) continue;
      for (const int step : {-1, 0, 1}) try_value(rule[bound].get<std::int64_t>() + step);
    }

    const Json& value = document.at(place);
    if (value.is_array() && !value.empty() && rule.contains("items"))
      visit(document, place / 0, rule["items"]);
    if (!value.is_object()) return;
    const Json keys = rule.value("properties", Json::object());
    for (const auto& key : keys.items()) offered_.insert(key.key());
    for (const auto& member : value.items()) {
      visited_.insert(member.key());
      Json without = document;
      without.at(place).erase(member.key());
      compare_change(without, "the lack of " + (place / member.key()).to_string());
      visit(document, place / member.key(),
            keys.contains(member.key()) ? keys[member.key()] : rule.at("additionalProperties"));
    }
  }

  Json text_;
  valijson::Schema schema_;
  std::function<void(const std::string&)> read_;
  std::set<std::string> offered_;
  std::set<std::string> visited_;
};

TEST(Schema, OfTheConfigurationAgreesWithTheDaemon) {
  const TempDir files;
  SchemaComparison comparison("config/configuration.schema.json", [&](const std::string& text) {
    read_settings({.config = files.write("config.json", text)});
  });
  comparison.compare(R"({
    "$schema": "s", "tap": ["a"], "model": "m", "workers": 1, "log": "l", "socket": "s", "probe": "p",
    "metrics": "127.0.0.1:1", "ipfix": "127.0.0.1:2", "audit": {"one_in": 9, "socket": "a", "group": "g"},
    "policy": {"mode": "enforce", "trust_shipped_model": true,
               "classes": {"a": {"action": "mark", "dscp": 46},
                           "b": {"action": "limit", "rate": "5Mbit", "burst": 20000}},
               "exempt": {"prefixes": ["192.0.2.0/24"], "ports": [22], "vlans": ["1-9"]}},
    "flows": {"capacity": 1073741824, "pending": 64, "remembered": 1024, "interim": 5,
              "timeouts": {"udp": 1, "tcp_opening": 2, "tcp_established": 3, "tcp_closed": 4}},
    "dataplane": {"cpus": [0], "idle": "poll", "steering": "device", "mtu": 9000, "extra_buffers": 1,
                  "eal": ["-v"]}})"_json);
  comparison.compare(R"({"bridge": ["a", "b"]})"_json);
  EXPECT_THAT(comparison.unvisited_keys(), testing::IsEmpty());
  for (const char* name : {"config/tap.json", "config/bridge.json", "config/dpdk.json"})
    comparison.compare(parse_json(read_file(source_path(name))));
}

TEST(Schema, OfTheModelAgreesWithItsReader) {
  SchemaComparison comparison("config/model.schema.json",
                              [](const std::string& text) { parse_model(text, "m"); });
  const std::vector<Axis> axes{{"data1", Scaling::kSine, 1, 2}};
  const Stage stage{
      .name = "a",
      .protocol = Protocol::kUdp,
      .gaussian = SupportVectors{.coefficients = {1}, .coordinates = {2}, .axes = axes},
      .recall = Recall{0.5, 0.25},
      .advice = "c"};
  const Evidence evidence{.limit = {Rate::kFar, "a", "b", 0.01}, .audit_burst_factor = 2};
  const Model gaussian{.axes = axes,
                       .certificate = Certificate{.mix = {{"a", 1}},
                                                  .limits = {evidence},
                                                  .full_windows = {{evidence}},
                                                  .large_flows = evidence,
                                                  .views = {{{{ViewKind::kAll}, {evidence}}}},
                                                  .clients = 3},
                       .large_flows = LargeFlowStage{1, stage},
                       .stages = {stage},
                       .baseline = Baseline{.bins = 1, .classes = {{"a", {1}}}}};
  const Model match{
      .table = Questions{{.column = "x", .over = {1}, .is = {"y"}}},
      .kernel = Kernel::kMatch,
      .patterns = {{{"x > 1", 0, /*anywhere=*/true}}},
      .stages = {{.name = "a",
                  .match = TokenWeights{
                      .tokens = {1}, .weights = {2}, .nu_positive = 0.5F, .nu_negative = 0.5F}}}};
  const Model looks{
      .stages = {{.name = "b", .enabled = false, .turn = Turn::kLast},
                 {.name = "a", .gaussian = stage.gaussian}},
      .later_looks = {{{.packets = 16, .stages = {{.name = "a", .enabled = false}}}}}};
  for (const Model& model : {gaussian, match, looks})
    comparison.compare(Json::parse(write_model(model)));
  EXPECT_THAT(comparison.unvisited_keys(), testing::IsEmpty());
}

}  // namespace
}  // namespace flowsieve::test
