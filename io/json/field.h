// Reads JSON that people may have written: configurations, requests and models.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "core/named.h"

namespace flowsieve {

// A value that its author has to mend.
class BadField : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Packed lists take a few times less memory, but only `Field::for_each_item` can read them.
enum class Numbers : std::uint8_t { kPlain, kPacked };

// With comments allowed. Throws a BadField at a key given twice, and at deep nesting.
nlohmann::json parse_json(std::string_view text, Numbers numbers = Numbers::kPlain);

// The JSON library's message without its error code, and without its quote of what may be binary.
std::string_view syntax_fault(const std::exception& error);

// "did you mean ...?", or the whole list when nothing is close.
std::string suggest(std::string_view word, const std::vector<std::string_view>& choices);

// A value in a document. Each reader throws a BadField that names its place, such as `a.b[2]`.
class Field {
 public:
  explicit Field(const nlohmann::json& value, std::string place = "")
      : value_(&value), place_(std::move(place)) {}

  // This must be an object with no other keys.
  void allow_keys(const std::vector<std::string_view>& keys) const;

  // A null counts as absent.
  std::optional<Field> find(std::string_view key) const;
  Field at(std::string_view key) const;
  std::vector<std::pair<std::string, Field>> members() const;

  // A lone value counts as a list of one.
  std::vector<Field> items() const;

  // This must be a list. Each item lasts only for its call.
  void for_each_item(const std::function<void(const Field&)>& read) const;

  bool is_text() const;
  bool is_false() const;
  std::string any_text() const;
  std::string text() const;  // not empty
  bool flag() const;
  double number() const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  std::uint64_t whole(std::uint64_t least, std::uint64_t most) const;

  // `parse` takes the text or, for a number, its digits, and gives nothing if that is wrong.
  template <typename Parse>
  auto parsed(Parse parse, std::string_view expectation) const {
    const auto value = parse(spelling());
    if (!value) expected(expectation);
    return *value;
  }

  template <typename Enum, std::size_t N>
  Enum choice(const std::array<Named<Enum>, N>& table) const {
    std::vector<std::string_view> names;
    names.reserve(N);
    for (const auto& row : table) names.push_back(row.name);
    return table[position_among(names)].value;
  }

  [[noreturn]] void expected(std::string_view expectation) const;
  [[noreturn]] void fail(const std::string& fault) const;

 private:
  std::string spelling() const;
  std::size_t position_among(const std::vector<std::string_view>& names) const;
  template <typename Whole>
  Whole whole_between(Whole least, Whole most) const;
  std::string place() const;
  std::string place_of(std::string_view key) const;

  const nlohmann::json* value_;
  std::string place_;
  std::optional<std::size_t>
      index_;  // follows `place_`; a long list then needs no text for each item
};

}  // namespace flowsieve
