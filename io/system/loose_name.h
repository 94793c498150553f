#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace flowsieve {

// The same for names that people take for one: `TLS`, `"tls" ` and `tls.`, or `Web Mail` and
// `web_mail`. Only ASCII letters change their case.
inline std::string loose_name(std::string_view name) {
  // A no-break space, a zero-width space and a byte order mark.
  constexpr std::array<std::string_view, 3> kUnseen{"\u00a0", "\u200b", "\ufeff"};
  constexpr std::string_view kIgnored = " \t\r\n-_.\"'";
  std::string loose;
  while (!name.empty()) {
    const auto* unseen =
        std::ranges::find_if(kUnseen, [&](std::string_view one) { return name.starts_with(one); });
    if (unseen != kUnseen.end()) {
      name.remove_prefix(unseen->size());
      continue;
    }
    const char byte = name.front();
    name.remove_prefix(1);
    if (kIgnored.find(byte) != std::string_view::npos) continue;
    loose += byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
  }
  return loose;
}

}  // namespace flowsieve
