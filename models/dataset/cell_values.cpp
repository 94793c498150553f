#include "models/dataset/cell_values.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <ctime>
#include <tuple>

#include <boost/locale/utf.hpp>

#include "io/system/printable.h"

namespace flowsieve {
namespace {

constexpr double kLatestSeconds = 1e11;  // past this, a number is milliseconds rather than a date

Duration duration_of(double seconds) {
  return std::chrono::round<Duration>(std::chrono::duration<double>(seconds));
}

std::optional<Time> parse_iso_time(const std::string& text) {
  std::tm fields{};
  const char* rest = text.c_str();
  const auto take = [&](const char* format) {
    std::tm attempt = fields;
    const char* after = strptime(rest, format, &attempt);
    if (after != nullptr) std::tie(fields, rest) = std::pair{attempt, after};
    return after != nullptr;
  };
  if (text.find('-') != 4 || !take("%Y-%m-%d")) return std::nullopt;
  const std::chrono::year_month_day date =
      std::chrono::year{fields.tm_year + 1900} / (fields.tm_mon + 1) / fields.tm_mday;
  double fraction = 0;
  if ((take("T%H:%M") || take(" %H:%M")) && take(":%S") && (*rest == '.' || *rest == ',')) {
    const std::string_view digits(rest, 1 + std::strspn(rest + 1, "0123456789"));
    fraction = parse_number(digits).value_or(0);
    rest += digits.size();
  }
  if (!take(" %z")) take(" UTC");
  if (*rest != '\0' || !date.ok()) return std::nullopt;
  const std::chrono::seconds time_of_day{fields.tm_hour * 3600 + fields.tm_min * 60 +
                                         fields.tm_sec - fields.tm_gmtoff};
  return std::chrono::sys_days{date} + time_of_day + duration_of(fraction);
}

// Looking past apostrophes keeps the guard reversible for text that begins with one.
bool needs_guard(std::string_view text) {
  const std::size_t first = text.find_first_not_of('\'');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::array<std::string_view, 6> kBlanks{" ",  "\t",       "\r",
                                                    "\n", "\xC2\xA0", "\xEF\xBB\xBF"};
  const auto visible = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (text.empty() || (visible(text.front()) && visible(text.back()))) return text;
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view blank : kBlanks) {
      if (text.starts_with(blank)) text.remove_prefix(blank.size());
      if (text.ends_with(blank)) text.remove_suffix(blank.size());
    }
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

bool is_utf8(std::string_view text) {
  namespace utf = boost::locale::utf;
  for (const char* next = text.begin(); next != text.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) return false;
  }
  return true;
}

std::string in_quotes(std::string_view text) { return "'" + printable(text) + "'"; }

bool is_absent(std::string_view cell) {
  constexpr std::array<std::string_view, 7> kWords{"", "na", "n/a", "#n/a", "nan", "null", "none"};
  return std::ranges::count(kWords, lower_case(trimmed(cell))) > 0;
}

std::optional<double> parse_number(std::string_view cell) {
  std::string text(trimmed(cell));
  if (text.starts_with('+')) text.erase(0, 1);
  std::ranges::replace(text, ',', '.');
  double number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || rest != end || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::optional<std::int64_t> parse_whole_number(std::string_view cell) {
  constexpr double kLargestExact = 1e15;
  std::int64_t whole = 0;
  const auto [rest, error] = std::from_chars(cell.begin(), cell.end(), whole);
  if (error == std::errc{} && rest == cell.end()) return whole;

  cell = trimmed(cell);
  const auto number = parse_number(cell);
  if (!number || *number != std::trunc(*number) || std::abs(*number) > kLargestExact)
    return std::nullopt;
  const bool may_be_thousands = cell.ends_with(".000") || cell.ends_with(",000");
  if (may_be_thousands && *number != 0 && std::abs(*number) < 1000) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

std::optional<Time> parse_time(std::string_view cell) {
  const auto seconds = parse_number(cell);
  if (!seconds) return parse_iso_time(std::string(trimmed(cell)));
  if (std::abs(*seconds) > kLatestSeconds) return std::nullopt;
  return Time{duration_of(*seconds)};
}

void append_csv_cell(std::string& out, std::string_view text) {
  const bool quoted =
      std::ranges::find_first_of(text, std::string_view("\",; \t\r\n")) != text.end();
  if (quoted) out += '"';
  if (needs_guard(text)) out += '\'';
  if (!quoted) {
    out += text;
    return;
  }
  for (const char letter : text) out.append(letter == '"' ? 2 : 1, letter);
  out += '"';
}

std::string_view text_of_csv_cell(std::string_view cell) {
  return cell.starts_with('\'') && needs_guard(cell) ? cell.substr(1) : cell;
}

}  // namespace flowsieve
