// A flow's values as text, for outputs that write millions of rows. Addresses and times are
// formatted here because, with inet_ntop and fmt's chrono, all of `classify` took 23% more
// instructions for CSV and 26% more for JSON (callgrind, on captures of 18,000 flows).
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

#include <fmt/compile.h>

#include "core/flow/flow.h"

namespace flowsieve {

// One row's bounded fields, gathered on the stack. Users' text is not bounded and never goes here.
class RowText {
 public:
  RowText();
  RowText(const RowText&) = delete;
  RowText& operator=(const RowText&) = delete;

  // Unix seconds with six decimals.
  struct Seconds {
    Time time;
  };

  template <typename... Parts>
  RowText& add(const Parts&... parts) {
    (put(parts), ...);
    return *this;
  }

  std::string_view view() const { return {text_.data(), end_}; }

 private:
  void put(char letter) { *end_++ = letter; }
  void put(std::string_view text) { end_ += text.copy(end_, text.size()); }
  void put(std::integral auto number) { end_ = fmt::format_to(end_, FMT_COMPILE("{}"), +number); }
  void put(const Address& address);
  void put(Seconds seconds);
  void put(Time time);  // ISO 8601 in UTC, as EVE writes it
  void put(float score);
  void put_groups(const Address& address);
  void put_dotted(const Address& address);  // its last four bytes
  template <int Width>
  void put_digits(std::int64_t number);

  std::array<char, 1024> text_;
  char* end_ = text_.data();
};

std::string to_string(const Address& address);

// With brackets around an IPv6 address.
std::string to_string(const Endpoint& endpoint);

}  // namespace flowsieve
