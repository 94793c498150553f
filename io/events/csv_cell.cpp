#include "io/events/csv_cell.h"

#include <algorithm>

namespace flowsieve {
namespace {

// Looking past apostrophes keeps the guard reversible for text that begins with one.
bool needs_guard(std::string_view text) {
  const std::size_t first = text.find_first_not_of('\'');
  return first != std::string_view::npos &&
         std::string_view("=+-@\t\r").find(text[first]) != std::string_view::npos;
}

}  // namespace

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
