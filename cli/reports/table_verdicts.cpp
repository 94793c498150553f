#include <algorithm>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "cli/reports/progress.h"
#include "cli/reports/verdicts.h"
#include "io/events/eve.h"
#include "io/system/printable.h"
#include "models/dataset/cell_values.h"
#include "models/evaluation/row_classifier.h"
#include "models/evaluation/wording.h"
#include "models/tabular/table_reader.h"

namespace flowsieve {
namespace {

// The columns that tell which flow a row is. CSV output repeats those that the first table has.
std::vector<std::string_view> carried_columns(const CsvReader& csv) {
  std::vector<std::string_view> names{kStartColumn, kTimeColumn};
  names.insert(names.end(), kFlowColumns.begin(), kFlowColumns.end());
  names.insert(names.end(), {kCommunityIdColumn, kLabelColumn});
  std::erase_if(names, [&](std::string_view name) { return !csv.find_column(name); });
  return names;
}

class TableWriter {
 public:
  TableWriter(const Model& model, RowFormat format, OutputFile& out)
      : model_(model),
        classifier_(model, names_),
        format_(format),
        out_(out),
        counts_(names_.size()) {
    for (std::size_t id = 0; id < names_.size(); ++id) {
      const std::string& name = names_.name(static_cast<ClassId>(id));
      append_json_string(json_names_.emplace_back(), name);
      name_width_ = std::max(name_width_, printable(name).size());
    }
  }

  void write(const Input& table) {
    model_.table ? read<TableReader>(table) : read<FlowTableReader>(table);
  }

  std::string totals() const {
    TextTable table{{"Class", "Rows", "Share"}};
    for (std::size_t id = 0; id < counts_.size(); ++id) {
      if (counts_[id] == 0) continue;
      table.lines.push_back(
          {names_.name(static_cast<ClassId>(id)), with_commas(counts_[id]),
           percent(static_cast<double>(counts_[id]) / static_cast<double>(rows_))});
    }
    return lay_out(table);
  }

 private:
  template <typename Reader>
  void read(const Input& table) {
    Progress progress("Classifying");
    bool begun = false;
    Reader reader(table.path, needs_of(model_), [&](const auto& row) {
      if (!std::exchange(begun, true)) begin_table(reader.csv());
      write_row(row.cells, classifier_.classify(row));
    });
    table.read_text([&](std::string_view text) {
      reader.feed(text);
      if (!out_.is_terminal()) progress.update({}, with_commas(rows_) + " rows");
    });
    reader.finish();
    if (!begun) begin_table(reader.csv());
    if constexpr (std::same_as<Reader, FlowTableReader>) {
      if (const std::string missing = reader.missing_looks(); !missing.empty())
        warn(table.path + ": " + missing);
    }
  }

  void begin_table(const CsvReader& csv) {
    if (!carried_names_) {
      carried_names_ = carried_columns(csv);
      write_header();
    }
    carried_.clear();
    for (const std::string_view name : *carried_names_) carried_.push_back(csv.find_column(name));
  }

  void write_header() {
    if (format_ == RowFormat::kTable) {
      out_.write(fmt::format("{:>8}  {:<{}}  {:<10}  {:>6}\n", "ROW", "CLASS", name_width_,
                             "REASON", "SCORE"));
    } else if (format_ == RowFormat::kCsv) {
      for (const std::string_view name : *carried_names_) out_.write(fmt::format("{},", name));
      out_.write("class,reason,score,large,look\n");
    }
  }

  void write_row(CsvReader::Cells cells, const Verdict& verdict) {
    ++rows_;
    ++counts_[index_of(verdict.class_id)];
    switch (format_) {
      case RowFormat::kCsv: out_.write_row(csv_row(cells, verdict)); break;
      case RowFormat::kJson: out_.write(json_row(verdict)); break;
      case RowFormat::kTable:
        out_.write(fmt::format(
            "{:>8}  {:<{}}  {:<10}  {:>6.2f}{}\n", rows_, printable(names_.name(verdict.class_id)),
            name_width_, name_of(verdict.reason), verdict.score, verdict.large ? "  large" : ""));
    }
  }

  std::string csv_row(CsvReader::Cells cells, const Verdict& verdict) const {
    std::string line;
    for (const auto& column : carried_) {
      if (column) append_csv_cell(line, text_of_csv_cell(trimmed(cells[*column])));
      line += ',';
    }
    append_csv_cell(line, names_.name(verdict.class_id));
    return line + fmt::format(",{},{:.4f},{:d},{}\n", name_of(verdict.reason), verdict.score,
                              bool{verdict.large},
                              verdict.look != 0 ? std::to_string(verdict.look) : "");
  }

  std::string json_row(const Verdict& verdict) const {
    return fmt::format(
        R"({{"row":{},"class":{},"reason":"{}","score":{:.4f}{}{}}})"
        "\n",
        rows_, json_names_[index_of(verdict.class_id)], name_of(verdict.reason), verdict.score,
        verdict.look != 0 ? fmt::format(R"(,"look":{})", +verdict.look) : "",
        model_.large_flows ? fmt::format(R"(,"large":{})", bool{verdict.large}) : "");
  }

  const Model& model_;
  ClassNames names_;
  RowClassifier classifier_;
  RowFormat format_;
  OutputFile& out_;
  std::vector<std::string> json_names_;
  std::size_t name_width_ = 0;
  std::optional<std::vector<std::string_view>> carried_names_;
  std::vector<std::optional<std::size_t>> carried_;
  std::uint64_t rows_ = 0;
  std::vector<std::uint64_t> counts_;
};

}  // namespace

void classify_tables(std::span<const Input> tables, const Model& model, RowFormat format,
                     OutputFile& out) {
  TableWriter writer(model, format, out);
  for (const Input& table : tables) writer.write(table);
  out.commit();
  if (isatty(STDERR_FILENO)) fmt::print(stderr, "\n{}", writer.totals());
}

}  // namespace flowsieve
