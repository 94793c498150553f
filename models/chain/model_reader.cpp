#include <array>
#include <cmath>
#include <fstream>
#include <system_error>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "models/chain/list_names.h"
#include "models/chain/model_check.h"
#include "models/chain/model_fields.h"
#include "models/chain/model_file.h"
#include "models/pretrained/pretrained.h"

namespace flowsieve {
namespace {

using nlohmann::json;

// Bounds nesting, and the memory that a parsed document takes.
constexpr std::ptrdiff_t kMaxContainers = 200'000;

// Sums and squares of numbers up to this stay finite in a float.
constexpr double kLargestReal = 1e12;

// Reads one JSON value, and knows the way to it for the sake of messages.
class ModelReader {
 public:
  explicit ModelReader(const json& value, const ModelReader* parent = nullptr,
                       std::string_view key = {}, std::size_t index = 0)
      : value_(value), parent_(parent), key_(key), index_(index) {}

  template <typename T>
  void operator()(std::string_view key, T& member) const {
    const auto found = value_.find(key);
    if (found == value_.end()) ModelReader(value_, this, key).expected("this key");
    ModelReader(*found, this, key).read(member);
  }

  template <typename T>
  void operator()(std::string_view key, std::optional<T>& member) const {
    if (value_.contains(key)) (*this)(key, member.emplace());
  }

 private:
  void read(std::string& text) const {
    if (!value_.is_string()) expected("text");
    value_.get_to(text);
  }

  void read(bool& flag) const {
    if (!value_.is_boolean()) expected("true or false");
    value_.get_to(flag);
  }

  template <std::floating_point T>
  void read(T& number) const {
    if (!value_.is_number()) expected("a number");
    if (std::same_as<T, float> && std::abs(value_.get<double>()) > kLargestReal) {
      expected("a number between -1e12 and 1e12");
    }
    number = value_.get<T>() + 0;  // -0 would be written as a whole number, and read back as 0
  }

  template <std::integral T>
  void read(T& number) const {
    const bool fits =
        value_.is_number_unsigned()
            ? std::in_range<T>(value_.get<std::uint64_t>())
            : value_.is_number_integer() && std::in_range<T>(value_.get<std::int64_t>());
    if (!fits) {
      expected(fmt::format("a whole number from {} to {}", std::numeric_limits<T>::min(),
                           std::numeric_limits<T>::max()));
    }
    value_.get_to(number);
  }

  template <typename T>
  void read(std::vector<T>& list) const {
    if (!value_.is_array()) expected("a list");
    for (const json& item : value_) {
      const ModelReader reader(item, this, {}, list.size());
      reader.read(list.emplace_back());
    }
  }

  template <typename T>
  void read(T& value) const {
    if constexpr (std::is_enum_v<T>) {
      read_name(value);
    } else {
      if (!value_.is_object()) expected("an object");
      fields(*this, value);
    }
  }

  template <typename Enum>
  void read_name(Enum& value) const {
    std::string name;
    read(name);
    const auto found = find_named(names_for(value), name);
    if (!found) expected("one of " + list_names(names_for(value)));
    value = *found;
  }

  std::string place() const {
    if (parent_ == nullptr) return "";
    const std::string above = parent_->place();
    if (key_.empty()) return fmt::format("{}[{}]", above, index_);
    return fmt::format("{}{}{}", above, above.empty() ? "" : ".", key_);
  }

  [[noreturn]] void expected(const std::string& what) const {
    throw ModelFault(place(), "expected " + what);
  }

  const json& value_;
  const ModelReader* parent_;
  std::string_view key_;
  std::size_t index_;
};

json parse_document(std::string_view text) {
  if (text.size() > kMaxModelBytes) {
    throw std::runtime_error(fmt::format("larger than {} MiB", kMaxModelBytes >> 20));
  }
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > kMaxContainers) {
    throw std::runtime_error(fmt::format("more than {} lists and objects", kMaxContainers));
  }
  try {
    return json::parse(text, nullptr, true, /*ignore_comments=*/true);
  } catch (const json::exception& error) {
    // Leaves out the library's error code, and its quote of what may be binary data.
    std::string_view message = error.what();
    message.remove_prefix(message.find(' ') + 1);
    throw std::runtime_error(fmt::format("cut short or not JSON: {:.200}",
                                         message.substr(0, message.find("; last read"))));
  }
}

}  // namespace

Model parse_model(std::string_view text, const std::string& name) {
  int format = 0;
  try {
    const json document = parse_document(text);
    const ModelReader reader(document);
    reader("format", format);
    if (format < 1 || format > kNewestModelFormat) {
      throw ModelFault(
          "format", fmt::format("this version reads 1 to {}, not {}", kNewestModelFormat, format));
    }
    Model model;
    fields(reader, model);
    check_model(model);
    return model;
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{}: not a usable model: {}; {}", name, error.what(),
                                         format > kNewestModelFormat
                                             ? "it needs a newer flowsieve"
                                             : "`flowsieve train` writes one"));
  }
}

Model read_model(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> chunk;
  while (file && text.size() <= kMaxModelBytes) {
    file.read(chunk.data(), chunk.size());
    text.append(chunk.data(), file.gcount());
  }
  if (!file && !file.eof()) {
    throw std::system_error(errno, std::generic_category(), path + ": cannot read the model");
  }
  return parse_model(text, path);
}

Model shipped_model() { return parse_model(shipped_model_text(), "the shipped model"); }

}  // namespace flowsieve
