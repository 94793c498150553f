#include "models/evaluation/wording.h"

#include <algorithm>

#include <fmt/format.h>

#include "io/system/printable.h"

namespace flowsieve {
namespace {

std::size_t width_of(std::string_view text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string percent(double share) { return fmt::format("{:.3g}%", 100 * share); }

std::string with_commas(std::uint64_t count) { return fmt::to_string(fmt::group_digits(count)); }

Noun noun_for(bool is_table) {
  return is_table ? Noun{"row", "rows", "Rows"} : Noun{"flow", "flows", "Flows"};
}

std::string view_in_words(ViewName view) {
  return fmt::format("{}{}", kViewKinds[index_of(view.kind)].meaning,
                     view.full_windows ? ", counting only full windows" : "");
}

std::string name_of(const Limit& limit) {
  return fmt::format("{}({}{})", kRates[index_of(limit.rate)].meaning,
                     limit.truly ? *limit.truly + " → " : "", limit.called);
}

std::string lay_out(const TextTable& table) {
  std::vector<TextTable::Line> lines{table.header};
  lines.insert(lines.end(), table.lines.begin(), table.lines.end());
  std::vector<std::size_t> widths(table.header.size());
  for (auto& line : lines) {
    for (std::size_t column = 0; column < line.size(); ++column) {
      line[column] = printable(line[column]);
      widths[column] = std::max(widths[column], width_of(line[column]));
    }
  }
  std::string text;
  for (const auto& line : lines) {
    for (std::size_t column = 0; column < line.size(); ++column) {
      text += column < table.name_columns ? fmt::format("{:<{}}  ", line[column], widths[column])
                                          : fmt::format("{:>{}}  ", line[column], widths[column]);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  return text;
}

std::string wrap(std::string_view paragraph, std::size_t hang) {
  constexpr std::size_t kWidth = 100;
  const std::string escaped = printable(paragraph);
  paragraph = escaped;
  std::string text;
  while (paragraph.size() > kWidth - hang) {
    const std::size_t space = paragraph.rfind(' ', kWidth - hang);
    if (space == std::string_view::npos) break;
    text.append(paragraph.substr(0, space)).append("\n").append(hang, ' ');
    paragraph.remove_prefix(space + 1);
  }
  return text.append(paragraph) + '\n';
}

}  // namespace flowsieve
