// Names come from files and command lines, and a terminal obeys the control characters in them.
#pragma once

#include <string>
#include <string_view>

#include <boost/locale/utf.hpp>

namespace flowsieve {

enum class Newlines : bool { kEscape, kKeep };

// Writes each byte of a control character (C0, DEL, C1) or of invalid UTF-8 as \xNN. All else
// stays, so escaping twice changes nothing.
inline std::string printable(std::string_view text, Newlines newlines = Newlines::kEscape) {
  namespace utf = boost::locale::utf;
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string shown;
  for (const char* next = text.begin(); next != text.end();) {
    const char* start = next;
    const utf::code_point point = utf::utf_traits<char>::decode(next, text.end());
    const bool is_control = point < ' ' || (point >= 0x7f && point <= 0x9f);
    if ((utf::is_valid_codepoint(point) && !is_control) ||
        (point == '\n' && newlines == Newlines::kKeep)) {
      shown.append(start, next);
    } else {
      const auto byte = static_cast<unsigned char>(*start);
      shown += {'\\', 'x', kHexDigits[byte / 16], kHexDigits[byte % 16]};
      next = start + 1;
    }
  }
  return shown;
}

}  // namespace flowsieve
