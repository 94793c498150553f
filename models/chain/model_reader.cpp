#include <array>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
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

// These bound nesting, and the memory that a parsed document takes.
constexpr std::ptrdiff_t kMaxContainers = 200'000;
constexpr std::ptrdiff_t kMaxValues = 50'000'000;
constexpr std::size_t kMaxUnpackedValues = 1'000'000;

// Sums and squares of numbers up to this stay finite in a float.
constexpr double kLargestReal = 1e12;

// Builds the document. Nearly all of a model is lists of numbers, so each run of numbers in a list
// is packed into one binary value, as doubles.
class DocumentBuilder final : public json::json_sax_t {
 public:
  explicit DocumentBuilder(json& document) : next_(&document) {}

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
    next_ = &(*open_.back())[std::move(name)];
    return true;
  }

  // Leaves out the library's error code, and its quote of what may be binary data.
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const json::exception& error) override {
    std::string_view message = error.what();
    message.remove_prefix(message.find(' ') + 1);
    throw std::runtime_error(fmt::format("cut short or not JSON: {:.200}",
                                         message.substr(0, message.find("; last read"))));
  }

 private:
  bool in_list() const { return !open_.empty() && open_.back()->is_array(); }

  bool add(json value) {
    if (++unpacked_ > kMaxUnpackedValues) {
      throw std::runtime_error(
          fmt::format("more than {} values outside lists of numbers", kMaxUnpackedValues));
    }
    if (in_list()) next_ = &open_.back()->emplace_back();
    *next_ = std::move(value);
    return true;
  }

  bool add_number(auto value) {
    if (!in_list()) return add(value);
    json& list = *open_.back();
    if (list.empty() || !list.back().is_binary()) add(json::binary({}));
    const auto bytes = std::bit_cast<PackedNumber>(static_cast<double>(value));
    json::binary_t& packed = list.back().get_binary();
    packed.insert(packed.end(), bytes.begin(), bytes.end());
    return true;
  }

  bool enter(json container) {
    add(std::move(container));
    open_.push_back(next_);
    return true;
  }

  bool leave() {
    open_.pop_back();
    return true;
  }

  using PackedNumber = std::array<std::uint8_t, sizeof(double)>;

  json* next_;  // where the next value goes, outside a list
  std::vector<json*> open_;
  std::size_t unpacked_ = 0;
};

json unpack_number(const std::uint8_t* bytes) {
  double number = 0;
  std::memcpy(&number, bytes, sizeof number);
  const bool whole = number == std::trunc(number) && std::abs(number) < 0x1p63;
  return whole ? json(static_cast<std::int64_t>(number)) : json(number);
}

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
    const auto append = [&](const json& item) {
      const ModelReader reader(item, this, {}, list.size());
      reader.read(list.emplace_back());
    };
    for (const json& item : value_) {
      if (!item.is_binary()) {
        append(item);
        continue;
      }
      const json::binary_t& packed = item.get_binary();
      for (std::size_t at = 0; at < packed.size(); at += sizeof(double))
        append(unpack_number(&packed[at]));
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

void check_size(std::uintmax_t bytes) {
  if (bytes > kMaxModelBytes)
    throw std::runtime_error(fmt::format("larger than {} MiB", kMaxModelBytes >> 20));
}

std::runtime_error unusable(const std::string& name, const std::exception& cause, int format = 0) {
  return std::runtime_error(fmt::format(
      "{}: not a usable model: {}; {}", name, cause.what(),
      format > kNewestModelFormat ? "it needs a newer flowsieve" : "`flowsieve train` writes one"));
}

json parse_document(std::string_view text) {
  check_size(text.size());
  if (std::ranges::count(text, '[') + std::ranges::count(text, '{') > kMaxContainers) {
    throw std::runtime_error(fmt::format("more than {} lists and objects", kMaxContainers));
  }
  if (std::ranges::count(text, ',') >= kMaxValues)
    throw std::runtime_error(fmt::format("more than {} values", kMaxValues));
  json document;
  DocumentBuilder builder(document);
  json::sax_parse(text, &builder, json::input_format_t::json, true, /*ignore_comments=*/true);
  return document;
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
    throw unusable(name, error, format);
  }
}

// Unlike a stream, stdio lets a signal end the wait for a silent pipe.
Model read_model(const std::string& path) {
  std::string text;
  std::error_code has_no_size;
  if (const auto size = std::filesystem::file_size(path, has_no_size); !has_no_size) {
    try {
      check_size(size);
    } catch (const std::runtime_error& error) {
      throw unusable(path, error);
    }
    text.reserve(size);
  }
  const auto close = [](FILE* file) { std::fclose(file); };
  const std::unique_ptr<FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"));
  const auto failed = [&] { return !file || std::ferror(file.get()) != 0; };
  std::array<char, 1 << 16> chunk;
  while (!failed() && std::feof(file.get()) == 0 && text.size() <= kMaxModelBytes)
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  if (failed()) {
    throw std::system_error(errno, std::generic_category(), path + ": cannot read the model");
  }
  return parse_model(text, path);
}

Model shipped_model() { return parse_model(shipped_model_text(), "the shipped model"); }

}  // namespace flowsieve
