#include "cli/logs/json_log.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <istream>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "io/json/field.h"
#include "models/dataset/cell_values.h"
#include "models/dataset/csv_reader.h"

namespace flowsieve {
namespace {

constexpr std::size_t kMostNesting = 64;
constexpr std::array<std::string_view, 5> kTimeKeys{"time", "timestamp", "@timestamp", "ts",
                                                    "start"};

class LineCountingBuffer final : public std::streambuf {
 public:
  explicit LineCountingBuffer(InputFile& file) : file_(file) {}

  std::size_t line() const { return 1 + earlier_lines_ + std::count(eback(), gptr(), '\n'); }

 private:
  int_type underflow() override {
    earlier_lines_ = line() - 1;
    file_.consume(egptr() - eback());
    const bool more = file_.fill(1);
    // A stream buffer's pointers are not const, but nothing is put back.
    char* text = const_cast<char*>(reinterpret_cast<const char*>(file_.buffered().data()));
    setg(text, text, text + file_.buffered().size());
    return more ? traits_type::to_int_type(*text) : traits_type::eof();
  }

  InputFile& file_;
  std::size_t earlier_lines_ = 0;
};

// Takes the parser's events. What a list holds is only counted, unless it is the list of records.
class Flattener final : public nlohmann::json::json_sax_t {
 public:
  explicit Flattener(JsonLog& log) : log_(log) {}

  bool null() override { return leaf(NAN, ""); }
  bool boolean(bool value) override { return leaf(value ? 1 : 0, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) override { return whole_number(value); }
  bool number_unsigned(std::uint64_t value) override { return whole_number(value); }
  bool number_float(double value, const std::string& text) override { return leaf(value, text); }

  // Routers and others write their 64-bit counters in quotes.
  bool string(std::string& text) override {
    const bool has_comma = text.find(',') != std::string::npos;
    return leaf(has_comma ? NAN : parse_number(text).value_or(NAN), text);
  }

  bool binary(binary_t& /*bytes*/) override { return false; }

  bool start_object(std::size_t /*size*/) override {
    if (in_list_ > 0) return open_in_list();
    if (key_starts_.size() == kMostNesting) too_deep();
    if (key_starts_.empty()) {
      log_.records.emplace_back();
      time_rank_ = kTimeKeys.size();
      path_.clear();
    } else {
      path_ += '/';
    }
    key_starts_.push_back(path_.size());
    return true;
  }

  bool key(std::string& key) override {
    if (in_list_ == 0) path_.replace(key_starts_.back(), std::string::npos, key);
    return true;
  }

  bool end_object() override {
    if (in_list_ > 0) return --in_list_ > 0;
    key_starts_.pop_back();
    if (key_starts_.empty()) log_.records.back().values.shrink_to_fit();
    if (key_starts_.empty() && log_.needs_time && !log_.records.back().time) {
      throw std::runtime_error(
          fmt::format("the record has no {}; name the key of its time with --time",
                      log_.time_path.empty() ? "time" : in_quotes(log_.time_path)));
    }
    return true;
  }

  bool start_array(std::size_t /*size*/) override { return key_starts_.empty() || open_in_list(); }

  bool end_array() override {
    if (in_list_ == 0) return true;
    if (--in_list_ == 0) store(static_cast<double>(std::exchange(length_, 0)));
    return true;
  }

  bool parse_error(std::size_t /*offset*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    // The library's own line number starts again at each record.
    std::string_view fault = syntax_fault(error);
    if (const std::size_t dash = fault.find(" - "); dash != std::string_view::npos)
      fault.remove_prefix(dash + 3);
    throw std::runtime_error(fmt::format("not JSON: {}; mend or remove the record", fault));
  }

 private:
  [[noreturn]] static void too_deep() {
    throw std::runtime_error(fmt::format("nested more than {} deep", kMostNesting));
  }

  bool open_in_list() {
    length_ += in_list_ == 1;
    if (++in_list_ > kMostNesting) too_deep();
    return true;
  }

  bool whole_number(auto value) { return leaf(static_cast<double>(value), fmt::to_string(value)); }

  bool leaf(double number, std::string_view text) {
    if (key_starts_.empty()) throw std::runtime_error("expected a record: an object in braces");
    if (in_list_ > 0) {
      length_ += in_list_ == 1;
    } else if (path_ == "label") {
      log_.records.back().label = text;
    } else if (!take_time(text) && !std::isnan(number)) {
      store(number);
    }
    return true;
  }

  // Whether the leaf is one that may tell the time.
  bool take_time(std::string_view text) {
    std::size_t rank = std::ranges::find(kTimeKeys, path_) - kTimeKeys.begin();
    if (path_ == log_.time_path && !path_.empty()) {
      rank = 0;
    } else if (rank == kTimeKeys.size() || !log_.time_path.empty()) {
      return false;
    }
    if (rank < time_rank_) {
      LogRecord& record = log_.records.back();
      std::tie(time_rank_, record.time_text, record.time) =
          std::tuple{rank, text, parse_time(text)};
      if (!record.time) {
        throw std::runtime_error(
            fmt::format("{} is {}; expected Unix seconds, or ISO 8601 such as 2024-06-20T07:09:24Z",
                        path_, in_quotes(text.substr(0, 40))));
      }
    }
    return true;
  }

  void store(double number) {
    const auto [entry, is_new] =
        log_.column_by_name.try_emplace(lower_case(trimmed(path_)), log_.columns.size());
    if (is_new) add_column(entry->first);
    const std::size_t column = entry->second;
    log_.records.back().values.push_back({column, number});
    if (std::exchange(log_.last_records[column], log_.records.size()) == log_.records.size()) {
      throw std::runtime_error(fmt::format(
          "two values have the path {}, if case is ignored; rename one", in_quotes(path_)));
    }
  }

  void add_column(std::string_view name) {
    const bool is_reserved = name.empty() || name == "time" || name == "start" || name == "label";
    log_.columns.push_back(is_reserved ? '/' + path_ : path_);
    log_.last_records.push_back(0);
    log_.header_bytes += path_.size() + 1;
    if (log_.header_bytes > kMaxRowBytes) {
      throw std::runtime_error(fmt::format(
          "{} different paths, more than fit a table's header of {} KiB; cut the log down with jq",
          log_.columns.size(), kMaxRowBytes >> 10));
    }
  }

  JsonLog& log_;
  std::string path_;
  std::vector<std::size_t> key_starts_;  // in the path, for each open object
  std::size_t in_list_ = 0;              // how deep
  std::size_t length_ = 0;
  std::size_t time_rank_ = 0;
};

}  // namespace

bool is_json(std::string_view head) {
  return trimmed(head).starts_with('{') || trimmed(head).starts_with('[');
}

void read_json_log(const Input& input, JsonLog& log) {
  InputFile file = input.open();
  LineCountingBuffer buffer(file);
  std::istream stream(&buffer);
  stream.exceptions(std::ios::badbit);
  Flattener flattener(log);
  try {
    while (!(stream >> std::ws).eof()) {
      nlohmann::json::sax_parse(stream, &flattener, nlohmann::json::input_format_t::json,
                                /*strict=*/false);
    }
    if (file.cut_short()) throw std::runtime_error("the gzip data is cut short");
  } catch (const std::runtime_error& fault) {
    throw std::runtime_error(
        fmt::format("{}, line {}: {}", file.name(), buffer.line(), fault.what()));
  }
}

}  // namespace flowsieve
