// The text of a CSV cell, read and written. Each parser gives nothing where it would have to guess.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/time.h"

namespace flowsieve {

// Without white space, no-break spaces and byte order marks at either end.
std::string_view trimmed(std::string_view text);

std::string lower_case(std::string_view text);

bool is_utf8(std::string_view text);

// For a message: in quotes, on one line, and with nothing that a terminal would act on.
std::string in_quotes(std::string_view text);

// Empty, or one of the words that data tools write for that.
bool is_absent(std::string_view cell);

// With a decimal point or comma.
std::optional<double> parse_number(std::string_view cell);

// 517 or 517.0, but not 1.000, which may be a thousand.
std::optional<std::int64_t> parse_whole_number(std::string_view cell);

// Unix seconds or ISO 8601. Without an offset it is UTC.
std::optional<Time> parse_time(std::string_view cell);

// Quotes the text if need be, and puts an apostrophe before what a spreadsheet would take for a
// formula.
void append_csv_cell(std::string& out, std::string_view text);

// Takes that apostrophe off a cell that a CSV parser has unquoted.
std::string_view text_of_csv_cell(std::string_view cell);

}  // namespace flowsieve
