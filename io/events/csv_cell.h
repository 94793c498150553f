// Users' text in a CSV file stays text, even for a spreadsheet.
#pragma once

#include <string>
#include <string_view>

namespace flowsieve {

// Quotes the text if need be, and puts an apostrophe before what could pass for a formula.
void append_csv_cell(std::string& out, std::string_view text);

// Takes that apostrophe off a cell that a CSV parser has unquoted.
std::string_view text_of_csv_cell(std::string_view cell);

}  // namespace flowsieve
