#include "cli/logs/log_table.h"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>

#include "cli/logs/json_log.h"
#include "models/dataset/cell_values.h"
#include "models/dataset/flow_table.h"

namespace flowsieve {
namespace {

// Labels for moments or, with a column `end`, for stretches of time.
class TimedLabels {
 public:
  explicit TimedLabels(const std::string& path)
      : csv_(
            path, {"label"}, [this] { find_columns(); },
            [this](CsvReader::Cells cells) { add(cells); }) {
    Input{path}.read_text([this](std::string_view text) { csv_.feed(text); });
    csv_.finish();
  }

  // A moment's label reaches less than `reach` to either side.
  std::string label_at(Time time, Duration reach) const {
    const auto later = entries_.upper_bound(time);
    const auto earlier = later == entries_.begin() ? entries_.end() : std::prev(later);
    if (end_) {
      return earlier != entries_.end() && time < earlier->second.end ? earlier->second.label : "";
    }
    const auto distance = [&](auto entry) {
      return entry == entries_.end() ? Duration::max() : std::chrono::abs(entry->first - time);
    };
    const auto nearest = distance(earlier) <= distance(later) ? earlier : later;
    return distance(nearest) < reach ? nearest->second.label : "";
  }

 private:
  struct Entry {
    Time end;
    std::string label;

    friend bool operator==(const Entry&, const Entry&) = default;
  };

  void find_columns() {
    const auto label = csv_.find_column("label");
    auto time = csv_.find_column("time");
    if (!time) time = csv_.find_column("start");
    if (!label || !time) csv_.fail("expected the columns `time` and `label`");
    std::tie(label_, time_, end_) = std::tuple{*label, *time, csv_.find_column("end")};
  }

  void add(CsvReader::Cells cells) {
    const Time time = read_time(csv_, cells, time_);
    const Entry entry{end_ ? read_time(csv_, cells, *end_) : time,
                      std::string(read_label(csv_, cells, label_))};
    if (end_ && entry.end <= time) csv_.fail(*end_, "a time after the start");
    const auto place = entries_.emplace(time, entry).first;
    const auto next = std::next(place);
    if (place->second != entry || (next != entries_.end() && next->first < entry.end) ||
        (place != entries_.begin() && std::prev(place)->second.end > time)) {
      csv_.fail("an earlier line labels this time too; keep one");
    }
  }

  CsvReader csv_;
  std::size_t label_ = 0;
  std::size_t time_ = 0;
  std::optional<std::size_t> end_;
  std::map<Time, Entry> entries_;
};

// Half the usual step between records, so that a label meant for one record never reaches the next.
Duration reach_of_labels(std::span<const LogRecord> records) {
  std::vector<Duration> steps;
  for (std::size_t row = 1; row < records.size(); ++row) {
    const Duration step = *records[row].time - *records[row - 1].time;
    if (step > Duration::zero()) steps.push_back(step);
  }
  std::ranges::sort(steps);
  return std::max(steps.empty() ? Duration{} : steps[(steps.size() - 1) / 2] / 2, Duration{1});
}

void join_labels(std::span<LogRecord> records, const std::string& path, const Warn& warn) {
  const TimedLabels labels(path);
  const Duration reach = reach_of_labels(records);
  std::size_t missing = 0;
  for (LogRecord& record : records) {
    record.label = labels.label_at(*record.time, reach);
    missing += record.label.empty();
  }
  if (missing == records.size()) {
    throw std::runtime_error(
        fmt::format("{}: no label for any record from {} to {}; check the dates and the time zone",
                    path, records.front().time_text, records.back().time_text));
  }
  if (missing > 0) {
    warn(fmt::format("{} has no label for {} of {} records", path, missing, records.size()));
  }
}

// Keys that name things, such as hosts, make a table that grows with the square of the log.
void refuse_sparse_table(const JsonLog& log, const std::string& name) {
  constexpr std::size_t kCellsAlwaysAllowed = 50'000'000;
  constexpr std::size_t kMostCellsPerValue = 100;
  const std::size_t cells = log.records.size() * log.columns.size();
  std::size_t values = 0;
  for (const LogRecord& record : log.records) values += record.values.size();
  if (cells <= std::max(kCellsAlwaysAllowed, kMostCellsPerValue * values)) return;
  throw std::runtime_error(fmt::format(
      "{}: too sparse for a table: {} records with {} different keys, such as {}, make {} million "
      "cells for {} values. Past {} million cells, 1 in {} must have a value; keep only the keys "
      "that records share, with jq for example",
      name, log.records.size(), log.columns.size(), in_quotes(log.columns.back()),
      cells / 1'000'000, values, kCellsAlwaysAllowed / 1'000'000, kMostCellsPerValue));
}

// By column, with NaN where the record has none.
std::vector<double> cells_of(const LogRecord& record, std::size_t columns) {
  std::vector<double> cells(columns, NAN);
  for (const auto& [column, number] : record.values) cells[column] = number;
  return cells;
}

std::string log_header(const JsonLog& log, std::span<const std::size_t> lags) {
  std::string line = "time,label";
  for (const std::string& path : log.columns) append_csv_cell(line += ',', path);
  for (const std::size_t lag : lags) {
    for (const std::string& path : log.columns) {
      append_csv_cell(line += ',', fmt::format("{}:change{}", path, lag));
    }
  }
  return line;
}

std::string log_row(const JsonLog& log, std::size_t row, std::span<const std::size_t> lags) {
  const LogRecord& record = log.records[row];
  std::string line;
  append_csv_cell(line, record.time_text);
  append_csv_cell(line += ',', record.label);
  const std::vector<double> cells = cells_of(record, log.columns.size());
  for (const double value : cells) {
    line += ',';
    if (!std::isnan(value)) line += fmt::to_string(value);
  }
  for (const std::size_t lag : lags) {
    const std::vector<double> before =
        cells_of(row < lag ? LogRecord{} : log.records[row - lag], cells.size());
    for (std::size_t column = 0; column < cells.size(); ++column) {
      const double change = cells[column] - before[column];
      line += ',';
      // Later digits would show only the rounding of the subtraction.
      if (std::isfinite(change)) line += fmt::format("{:.10g}", change);
    }
  }
  return line;
}

}  // namespace

void extract_log_table(std::span<const Input> logs, const LogTableOptions& options,
                       const TextSink& out, const Warn& warn) {
  JsonLog log{options.time_path, !options.labels.empty() || !options.time_path.empty()};
  for (const Input& input : logs) read_json_log(input, log);
  if (log.columns.empty()) {
    throw std::runtime_error(logs.front().path + ": no record holds a number or a list");
  }
  refuse_sparse_table(log, logs.front().path);
  const auto timed = [](const LogRecord& record) { return record.time.has_value(); };
  if (std::ranges::all_of(log.records, timed)) {
    std::ranges::stable_sort(log.records, {}, &LogRecord::time);
  } else if (std::ranges::any_of(log.records, timed)) {
    warn("some records have no time, so all stay in the order read");
  }
  if (!options.labels.empty()) join_labels(log.records, options.labels, warn);

  std::vector<std::size_t> lags = options.lags;
  std::ranges::sort(lags);
  lags.erase(std::ranges::unique(lags).begin(), lags.end());
  const auto write = [&](const std::string& line) {
    if (line.size() >= kMaxRowBytes) {
      throw std::runtime_error(
          fmt::format("a row would exceed a table's {} KiB; give fewer lags", kMaxRowBytes >> 10));
    }
    out(line + '\n');
  };
  write(log_header(log, lags));
  for (std::size_t row = 0; row < log.records.size(); ++row) write(log_row(log, row, lags));
}

}  // namespace flowsieve
