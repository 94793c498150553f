#include "io/json/field.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace flowsieve {
namespace {

using nlohmann::json;

constexpr std::size_t kDeepestNesting = 16;
constexpr std::size_t kMostUnpacked = 1'000'000;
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
  const auto bulky = [](const json& part) { return part.is_structured() || part.is_binary(); };
  if (value.is_structured() && std::ranges::any_of(value, bulky))
    return value.is_array() ? "a list" : "an object";
  const std::string text = value.dump(-1, ' ', true, json::error_handler_t::replace);
  return text.size() <= kLongestQuote ? text : text.substr(0, kLongestQuote) + "...";
}

// The library's own builder cannot refuse a repeated key or pack numbers, and with a callback it
// takes quadratic time over a long list of objects. A run of numbers in a list is packed into one
// binary value, as doubles.
class DocumentBuilder final : public json::json_sax_t {
 public:
  DocumentBuilder(json& document, Numbers numbers) : next_(&document), numbers_(numbers) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add_number(value); }
  bool number_unsigned(std::uint64_t value) override { return add_number(value); }
  bool number_float(double value, const std::string& /*text*/) override {
    return add_number(value);
  }
  bool string(std::string& value) override { return add(std::move(value)); }
  bool binary(json::binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return enter(json::object()); }
  bool start_array(std::size_t /*size*/) override { return enter(json::array()); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& name) override {
    if (open_.back()->contains(name))
      throw BadField(fmt::format("the key {} is given twice; keep one", quote(name)));
    next_ = &(*open_.back())[std::move(name)];
    return true;
  }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const json::exception& error) override {
    throw BadField(fmt::format("cut short or not JSON: {}", syntax_fault(error)));
  }

 private:
  bool in_list() const { return !open_.empty() && open_.back()->is_array(); }

  bool add(json value) {
    if (numbers_ == Numbers::kPacked && ++unpacked_ > kMostUnpacked)
      throw BadField(fmt::format("more than {} values outside lists of numbers", kMostUnpacked));
    if (in_list()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }

  bool add_number(auto value) {
    if (numbers_ == Numbers::kPlain || !in_list()) return add(value);
    json& list = *open_.back();
    if (list.empty() || !list.back().is_binary()) add(json::binary({}));
    const auto bytes =
        std::bit_cast<std::array<std::uint8_t, sizeof(double)>>(static_cast<double>(value));
    json::binary_t& packed = list.back().get_binary();
    packed.insert(packed.end(), bytes.begin(), bytes.end());
    return true;
  }

  bool enter(json container) {
    if (open_.size() == kDeepestNesting)
      throw BadField(fmt::format("nested more than {} deep", kDeepestNesting));
    add(std::move(container));
    open_.push_back(next_);
    return true;
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  json* next_;  // where the next value goes, outside a list
  std::vector<json*> open_;
  Numbers numbers_;
  std::size_t unpacked_ = 0;
};

}  // namespace

json parse_json(std::string_view text, Numbers numbers) {
  json document;
  DocumentBuilder builder(document, numbers);
  json::sax_parse(text, &builder, json::input_format_t::json, true, /*ignore_comments=*/true);
  return document;
}

std::string_view syntax_fault(const std::exception& error) {
  constexpr std::size_t kLongest = 200;
  std::string_view message = error.what();
  message.remove_prefix(message.find(' ') + 1);
  return message.substr(0, std::min(message.find("; last read"), kLongest));
}

std::string suggest(std::string_view word, const std::vector<std::string_view>& choices) {
  if (choices.empty()) return "none is expected here";
  const std::string lower = boost::to_lower_copy(std::string(word.substr(0, kLongestQuote)));
  const auto distance = [&](std::string_view choice) {
    const bool letters_swapped = lower != choice && std::ranges::is_permutation(lower, choice);
    return letters_swapped ? 1 : edit_distance(lower, boost::to_lower_copy(std::string(choice)));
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
  if (!value_->is_object()) expected("an object in { }");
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
  for_each_item([&](const Field& item) { items.push_back(item); });
  return items;
}

void Field::for_each_item(const std::function<void(const Field&)>& read) const {
  if (!value_->is_array()) expected("a list");
  Field item(*value_, place());
  item.index_ = 0;
  const auto read_next = [&](const json& value) {
    item.value_ = &value;
    read(item);
    ++*item.index_;
  };
  for (const json& value : *value_) {
    if (!value.is_binary()) {
      read_next(value);
      continue;
    }
    for (std::size_t at = 0; at < value.get_binary().size(); at += sizeof(double)) {
      double number = 0;
      std::memcpy(&number, &value.get_binary()[at], sizeof number);
      read_next(number);
    }
  }
}

bool Field::is_text() const { return value_->is_string(); }
bool Field::is_false() const { return *value_ == false; }

std::string Field::any_text() const {
  if (!is_text()) expected("text in quotes");
  return value_->get<std::string>();
}

std::string Field::text() const {
  std::string text = any_text();
  if (text.empty() || text.find('\0') != std::string::npos) expected("a name");
  return text;
}

bool Field::flag() const {
  if (!value_->is_boolean()) expected("true or false");
  return value_->get<bool>();
}

double Field::number() const {
  if (!value_->is_number()) expected("a number");
  return value_->get<double>();
}

template <typename Whole>
Whole Field::whole_between(Whole least, Whole most) const {
  const auto fits = [&](auto number) {
    return std::cmp_less_equal(least, number) && std::cmp_less_equal(number, most);
  };
  const auto fits_exactly = [&](double number) {
    return number == std::trunc(number) && std::abs(number) < 0x1p63 &&
           fits(static_cast<std::int64_t>(number));
  };
  if (!(value_->is_number_unsigned() ? fits(value_->get<std::uint64_t>())
                                     : value_->is_number() && fits_exactly(number()))) {
    expected(fmt::format("a whole number from {} to {}{}", least, most,
                         is_text() ? ", without quotes" : ""));
  }
  return value_->get<Whole>();
}

std::int64_t Field::integer(std::int64_t least, std::int64_t most) const {
  return whole_between(least, most);
}

std::uint64_t Field::whole(std::uint64_t least, std::uint64_t most) const {
  return whole_between(least, most);
}

std::string Field::spelling() const {
  if (value_->is_number_float()) return fmt::format("{}", value_->get<double>());  // 46.0 is 46
  return is_text() ? boost::trim_copy(value_->get<std::string>()) : quote(*value_);
}

std::size_t Field::position_among(const std::vector<std::string_view>& names) const {
  const std::string word = spelling();
  const auto found = std::ranges::find_if(
      names, [&](std::string_view name) { return boost::iequals(name, word); });
  if (found == names.end())
    fail(fmt::format("{} is unknown; {}", quote(*value_), suggest(word, names)));
  return found - names.begin();
}

std::string Field::place() const {
  return index_ ? fmt::format("{}[{}]", place_, *index_) : place_;
}

std::string Field::place_of(std::string_view key) const {
  const std::string above = place();
  return fmt::format("{}{}{}", above, above.empty() ? "" : ".", key);
}

void Field::expected(std::string_view expectation) const {
  fail(fmt::format("expected {}, not {}", expectation, quote(*value_)));
}

void Field::fail(const std::string& fault) const {
  throw BadField(place().empty() ? fault : place() + ": " + fault);
}

}  // namespace flowsieve
