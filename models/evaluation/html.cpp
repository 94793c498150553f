#include "models/evaluation/html.h"

#include <algorithm>

#include <fmt/core.h>

#include "models/evaluation/wording.h"

namespace flowsieve {
namespace {

constexpr std::string_view kStyle = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2530; background: #fff;
       max-width: 1240px; margin: 2em auto; padding: 0 1.2em }
h2 { margin: 1.8em 0 .2em }
p { max-width: 60em; margin: .3em 0 .9em }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
th, td { padding: 3px 9px; text-align: right; white-space: nowrap; border-bottom: 1px solid #e3e7ec }
.name { text-align: left }
.matrix th, .matrix td { padding: 1px 4px; font-size: 11px; font-weight: normal }
.matrix thead th { vertical-align: bottom }
.matrix thead span { writing-mode: vertical-rl; transform: rotate(180deg) }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(280px, 1fr)); gap: 18px 14px }
figure { margin: 0; font-size: 12px; overflow-wrap: anywhere }
figure b { display: block }
.alarming figcaption { color: #b3261e }
svg text { font-size: 10px; fill: #556 }
.grid { stroke: #e3e7ec }
.limit { stroke: #b3261e; stroke-dasharray: 4 3 }
polyline { fill: none; stroke-width: 1.5; stroke-linejoin: round }
)";

constexpr std::array kColours{"#1f63b4", "#d9770b", "#2a8a4a", "#7b4fb0"};

class Plot {
 public:
  explicit Plot(const Chart& chart) : chart_(chart) {}

  std::string svg() const {
    std::string svg = R"(<svg viewBox="0 0 280 150" role="img">)" + axes();
    for (std::size_t index = 0; index < chart_.series.size(); ++index) {
      svg += series(chart_.series[index], kColours[index % kColours.size()]);
    }
    if (const auto at = chart_.x_limit) svg += line("limit", x(*at), kTop, x(*at), kBottom);
    if (const auto at = chart_.y_limit) svg += line("limit", kLeft, y(*at), kRight, y(*at));
    if (chart_.marker) svg += dot(*chart_.marker, 3.5, "#1c2530");
    return svg + "</svg>";
  }

 private:
  static constexpr double kLeft = 44;
  static constexpr double kRight = 272;
  static constexpr double kTop = 8;
  static constexpr double kBottom = 130;

  double x(double value) const {
    const double least = chart_.x_ticks.front().at;
    const double range = chart_.x_ticks.back().at - least;
    return kLeft +
           (kRight - kLeft) * (range > 0 ? std::clamp((value - least) / range, 0.0, 1.0) : 0);
  }

  double y(double value) const { return kBottom - (kBottom - kTop) * value / chart_.y_most; }

  static std::string line(std::string_view style, double x1, double y1, double x2, double y2) {
    return fmt::format(R"(<line class="{}" x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)",
                       style, x1, y1, x2, y2);
  }

  static std::string label(double left, double top, std::string_view anchor,
                           std::string_view text) {
    return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", left, top,
                       anchor, escape_html(text));
  }

  std::string dot(Chart::Point point, double radius, std::string_view colour) const {
    return fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}" fill="{}"/>)", x(point.x),
                       y(point.y), radius, colour);
  }

  std::string axes() const {
    std::string svg;
    for (const double share : {0.0, 0.5, 1.0}) {
      const double value = share * chart_.y_most;
      svg += line("grid", kLeft, y(value), kRight, y(value)) +
             label(kLeft - 4, y(value) + 3, "end", percent(value));
    }
    for (const Chart::Tick& tick : chart_.x_ticks) {
      std::string_view anchor = &tick == &chart_.x_ticks.back() ? "end" : "middle";
      if (&tick == &chart_.x_ticks.front()) anchor = "start";
      svg += line("grid", x(tick.at), kTop, x(tick.at), kBottom) +
             label(x(tick.at), kBottom + 14, anchor, tick.text);
    }
    return svg;
  }

  std::string series(const Chart::Series& series, std::string_view colour) const {
    if (series.points.size() == 1) return dot(series.points.front(), 2.5, colour);
    std::string points;
    for (const Chart::Point point : series.points)
      points += fmt::format("{:.1f},{:.1f} ", x(point.x), y(point.y));
    return fmt::format(R"(<polyline stroke="{}" points="{}"/>)", colour, points);
  }

  const Chart& chart_;
};

std::string legend(const Chart& chart) {
  std::string html;
  for (std::size_t index = 0; chart.series.size() > 1 && index < chart.series.size(); ++index) {
    html += fmt::format(R"( <span style="color:{}">■&nbsp;{}</span>)",
                        kColours[index % kColours.size()], escape_html(chart.series[index].name));
  }
  return html;
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string html;
  for (const char letter : text) {
    const bool special = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    html += special ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return html;
}

std::string html_page(std::string_view title, std::string_view html) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title><style>{1}</style></head>
<body><h1>{0}</h1>
{2}</body></html>
)",
                     escape_html(title), kStyle, html);
}

std::string html_section(std::string_view title, std::string_view explanation,
                         std::string_view html) {
  return fmt::format("<h2>{}</h2>\n<p>{}</p>\n{}\n", escape_html(title), escape_html(explanation),
                     html);
}

std::string html_table(const TextTable& table) {
  const auto row = [&](const TextTable::Line& line, std::string_view tag) {
    std::string html = "<tr>";
    for (std::size_t column = 0; column < line.size(); ++column) {
      html += fmt::format("<{0}{1}>{2}</{0}>", tag,
                          column < table.name_columns ? R"( class="name")" : "",
                          escape_html(line[column]));
    }
    return html + "</tr>\n";
  };
  std::string html = R"(<div class="scroll"><table>)" + row(table.header, "th");
  for (const auto& line : table.lines) html += row(line, "td");
  return html + "</table></div>";
}

std::string html_charts(const std::vector<Chart>& charts) {
  std::string html = R"(<div class="charts">)";
  for (const Chart& chart : charts) {
    html += fmt::format("<figure{}><figcaption><b>{}</b>{}{}</figcaption>{}</figure>\n",
                        chart.alarming ? R"( class="alarming")" : "", escape_html(chart.title),
                        escape_html(chart.caption), legend(chart), Plot(chart).svg());
  }
  return html + "</div>";
}

}  // namespace flowsieve
