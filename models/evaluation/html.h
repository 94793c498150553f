// The parts of a self-contained report: no script, and nothing to fetch. Arguments are plain text
// unless they are called `html`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "models/evaluation/wording.h"

namespace flowsieve {

std::string escape_html(std::string_view text);

std::string html_page(std::string_view title, std::string_view html);
std::string html_section(std::string_view title, std::string_view explanation,
                         std::string_view html);
std::string html_table(const TextTable& table);

struct Chart {
  struct Point {
    double x;
    double y;
  };
  struct Series {
    std::string name;  // for the legend, if there is more than one
    std::vector<Point> points;
  };
  struct Tick {
    double at;
    std::string text;
  };

  std::string title;
  std::string caption;
  std::vector<Tick> x_ticks;  // the first and the last are the axis's ends
  double y_most = 1;          // y is a share, from 0
  std::vector<Series> series;
  std::optional<double> x_limit;
  std::optional<double> y_limit;
  std::optional<Point> marker;
  bool alarming = false;
};

// Small charts, side by side.
std::string html_charts(const std::vector<Chart>& charts);

}  // namespace flowsieve
