#include "io/json/field.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace flowsieve {
namespace {

using nlohmann::json;

constexpr int kDeepestNesting = 16;
constexpr std::size_t kLongestQuote = 60;

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({row[i] + 1, row[i - 1] + 1, replaced}));
    }
  }
  return row.back();
}

std::string quote(const json& value) {
  const std::string text = value.dump(-1, ' ', true, json::error_handler_t::replace);
  return text.size() <= kLongestQuote ? text : text.substr(0, kLongestQuote) + "...";
}

// The library's parser with a callback takes quadratic time over a long list of objects.
class StructureCheck final : public json::json_sax_t {
 public:
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& name) override {
    if (keys_.back().insert(name).second) return true;
    throw BadField(fmt::format("the key {} is given twice; keep one", quote(name)));
  }

  // Leaves out the library's error code, and its quote of what may be binary data.
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const json::exception& error) override {
    std::string_view message = error.what();
    message.remove_prefix(message.find(' ') + 1);
    throw BadField(
        fmt::format("not JSON: {:.200}", message.substr(0, message.find("; last read"))));
  }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(std::int64_t /*value*/) override { return true; }
  bool number_unsigned(std::uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(json::binary_t& /*value*/) override { return true; }

 private:
  bool enter() {
    keys_.emplace_back();
    if (keys_.size() <= kDeepestNesting) return true;
    throw BadField(fmt::format("nested more than {} deep", kDeepestNesting));
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
};

}  // namespace

json parse_json(std::string_view text) {
  StructureCheck check;
  json::sax_parse(text, &check, json::input_format_t::json, true, /*ignore_comments=*/true);
  return json::parse(text, nullptr, true, /*ignore_comments=*/true);
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& choices) {
  if (choices.empty()) return "none is expected here";
  const std::string lower = boost::to_lower_copy(std::string(word.substr(0, kLongestQuote)));
  const auto distance = [&](std::string_view choice) {
    const bool letters_swapped = lower != choice && std::ranges::is_permutation(lower, choice);
    return letters_swapped ? 1 : edit_distance(lower, choice);
  };
  const std::string_view nearest = std::ranges::min(choices, {}, distance);
  if (2 * distance(nearest) <= std::max(lower.size(), nearest.size())) {
    return fmt::format("did you mean \"{}\"?", nearest);
  }
  return fmt::format("expected one of {}", fmt::join(choices, ", "));
}

void Field::allow_keys(const std::vector<std::string_view>& keys) const {
  for (const auto& [key, field] : members()) {
    if (std::ranges::find(keys, key) != keys.end()) continue;
    fail(fmt::format("unknown key {}; {}", quote(key), suggest(key, keys)));
  }
}

std::optional<Field> Field::find(std::string_view key) const {
  const auto found = value_->find(key);
  if (found == value_->end() || found->is_null()) return std::nullopt;
  return Field(*found, place_of(key));
}

Field Field::at(std::string_view key) const {
  const std::optional<Field> found = find(key);
  if (!found) fail(fmt::format("the key \"{}\" is missing", key));
  return *found;
}

std::vector<std::pair<std::string, Field>> Field::members() const {
  if (!value_->is_object()) expected("an object in { }");
  std::vector<std::pair<std::string, Field>> members;
  for (const auto& member : value_->items()) {
    members.emplace_back(member.key(), Field(member.value(), place_of(member.key())));
  }
  return members;
}

std::vector<Field> Field::items() const {
  if (!value_->is_array()) return {*this};
  std::vector<Field> items;
  for (const json& item : *value_)
    items.emplace_back(item, fmt::format("{}[{}]", place_, items.size()));
  return items;
}

bool Field::is_text() const { return value_->is_string(); }
bool Field::is_false() const { return *value_ == false; }

std::string Field::text() const {
  if (!is_text()) expected("text in quotes");
  auto text = value_->get<std::string>();
  if (text.empty() || text.find('\0') != std::string::npos) expected("a name");
  return text;
}

bool Field::flag() const {
  if (!value_->is_boolean()) expected("true or false");
  return value_->get<bool>();
}

std::uint64_t Field::whole(std::uint64_t least, std::uint64_t most) const {
  const double number = value_->is_number() ? value_->get<double>() : -1;
  if (number < static_cast<double>(least) || number > static_cast<double>(most) ||
      number != std::floor(number)) {
    expected(fmt::format("a whole number from {} to {}{}", least, most,
                         is_text() ? ", without quotes" : ""));
  }
  return static_cast<std::uint64_t>(number);
}

std::string Field::spelling() const {
  if (value_->is_number_float()) return fmt::format("{}", value_->get<double>());  // 46.0 is 46
  return is_text() ? boost::trim_copy(value_->get<std::string>()) : quote(*value_);
}

std::size_t Field::position_among(const std::vector<std::string_view>& names) const {
  const std::string word = boost::to_lower_copy(spelling());
  const auto found = std::ranges::find(names, word);
  if (found == names.end())
    fail(fmt::format("{} is unknown; {}", quote(*value_), suggest(word, names)));
  return found - names.begin();
}

std::string Field::place_of(std::string_view key) const {
  return fmt::format("{}{}{}", place_, place_.empty() ? "" : ".", key);
}

void Field::expected(std::string_view expectation) const {
  fail(fmt::format("expected {}, not {}", expectation, quote(*value_)));
}

void Field::fail(const std::string& fault) const {
  throw BadField(place_.empty() ? fault : place_ + ": " + fault);
}

}  // namespace flowsieve
