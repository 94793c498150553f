#include <algorithm>

#include <fmt/compile.h>
#include <fmt/format.h>
#include <unistd.h>

#include "cli/reports/progress.h"
#include "cli/reports/verdicts.h"
#include "io/events/eve.h"
#include "io/system/printable.h"
#include "models/chain/chain.h"
#include "models/chain/model_file.h"
#include "models/dataset/cell_values.h"
#include "models/dataset/flow_table.h"

namespace flowsieve {
namespace {

constexpr std::size_t kBarWidth = 24;

std::string readable_size(std::uint64_t bytes) {
  if (bytes < 1000) return fmt::format("{} B", bytes);
  auto size = static_cast<double>(bytes) / 1000;
  const char* prefix = "kMGTPE";
  for (; size >= 999.95; size /= 1000) ++prefix;
  return fmt::format("{:.1f} {}B", size, *prefix);
}

std::string skipped_text(const PipelineCounters& counters) {
  std::vector<std::string> parts;
  for (const auto& skip : kSkips) {
    const std::uint64_t count = counters.skipped[index_of(skip.value)];
    if (count > 0) parts.push_back(fmt::format("{} {}", count, skip.name));
  }
  return parts.empty() ? "" : fmt::format("Packets in no flow: {}\n", fmt::join(parts, ", "));
}

// Flows and their traffic by class, for a person to read.
class ClassTotals {
 public:
  explicit ClassTotals(const ClassNames& names) : names_(names), classes_(names.size()) {}

  void add(const Flow& flow) {
    all_.add(flow);
    classes_[index_of(flow.verdict.class_id)].add(flow);
    if (flow.verdict.class_id == ClassId::kUnknown)
      unknown_[index_of(flow.verdict.reason)].add(flow);
  }

  std::string text(const PipelineCounters& counters) const {
    std::vector<ClassId> order;
    std::size_t width = 12;
    for (std::size_t id = classes_.size(); id-- > 0;) {
      if (classes_[id].flows == 0) continue;
      order.push_back(static_cast<ClassId>(id));
      width = std::max(width, printable(names_.name(order.back())).size());
    }
    std::ranges::stable_sort(order, std::greater{}, [&](ClassId id) {
      return id == ClassId::kUnknown ? 0 : classes_[index_of(id)].flows;
    });

    std::string text = fmt::format("{:<{}} {:>9} {:>7} {:>11} {:>10}\n", "CLASS", width, "FLOWS",
                                   "SHARE", "PACKETS", "BYTES");
    for (const ClassId id : order) {
      const Total& total = classes_[index_of(id)];
      const std::size_t bar = (total.flows * kBarWidth + all_.flows - 1) / all_.flows;
      text += fmt::format("{}  {:#<{}}\n", line(printable(names_.name(id)), total, width), "", bar);
    }
    for (const auto& reason : kReasons) {
      const Total& total = unknown_[index_of(reason.value)];
      if (total.flows > 0) text += line(fmt::format("  {}", reason.name), total, width) + '\n';
    }
    return text + line("all", all_, width) + '\n' + skipped_text(counters);
  }

 private:
  struct Total {
    std::uint64_t flows = 0;
    Traffic traffic;

    void add(const Flow& flow) {
      ++flows;
      traffic.packets += flow.packets();
      traffic.bytes += flow.bytes();
    }
  };

  std::string line(std::string_view name, const Total& total, std::size_t name_width) const {
    const double share = static_cast<double>(total.flows) /
                         static_cast<double>(std::max<std::uint64_t>(all_.flows, 1));
    return fmt::format("{:<{}} {:>9} {:>6.1f}% {:>11} {:>10}", name, name_width, total.flows,
                       100 * share, total.traffic.packets, readable_size(total.traffic.bytes));
  }

  const ClassNames& names_;
  std::vector<Total> classes_;
  std::array<Total, kReasons.size()> unknown_;
  Total all_;
};

template <typename... Cells>
void append_aligned(std::string& line, const Cells&... cells) {
  fmt::format_to(std::back_inserter(line),
                 FMT_COMPILE("{:<19}  {:<5} {:<21} {:<21} {:>7} {:>9}  {}"), cells...);
}

// Writes a row for each flow when it ends.
class FlowWriter final : public FlowSink {
 public:
  FlowWriter(RowFormat format, const ClassNames& names, std::string model_id, OutputFile& out)
      : format_(format),
        names_(names),
        model_id_(std::move(model_id)),
        out_(out),
        class_cells_(names.size()) {
    for (std::size_t id = 0; id < names.size(); ++id) {
      const std::string& name = names.name(static_cast<ClassId>(id));
      if (format == RowFormat::kCsv) {
        append_csv_cell(class_cells_[id], name);
      } else {
        class_cells_[id] = printable(name);
      }
    }
  }

  std::string header() const {
    if (format_ == RowFormat::kJson) return "";
    if (format_ == RowFormat::kCsv)
      return fmt::format("{},{},class,reason,score,large,tunnel,look\n", kStartColumn,
                         fmt::join(kFlowColumns, ","));
    std::string line;
    append_aligned(line, "START (UTC)", "PROTO", "CLIENT", "SERVER", "PACKETS", "BYTES", "CLASS\n");
    return line;
  }

  void on_verdict(FlowSlot /*slot*/, const Flow& /*flow*/, const Opening* /*opening*/) override {}

  void on_end(FlowSlot /*slot*/, const Flow& flow, EndReason end) override {
    line_.clear();
    switch (format_) {
      case RowFormat::kTable: write_table(flow); break;
      case RowFormat::kCsv: write_csv(flow); break;
      case RowFormat::kJson:
        append_eve(
            line_, flow,
            {.end = end, .class_name = names_.name(flow.verdict.class_id), .model = model_id_});
        break;
    }
    out_.write_row(line_ += '\n');
    totals_.add(flow);
  }

  const ClassTotals& totals() const { return totals_; }

 private:
  void write_csv(const Flow& flow) {
    const Verdict& verdict = flow.verdict;
    RowText row;
    add_flow_columns(row.add(RowText::Seconds{flow.start}, ','), flow);
    line_ += row.add(',').view();
    line_ += class_cells_[index_of(verdict.class_id)];
    line_ += RowText()
                 .add(',', name_of(verdict.reason), ',', verdict.score,
                      verdict.large ? ",1," : ",0,", name_of(flow.tunnel), ',')
                 .view();
    if (verdict.look != 0) line_ += RowText().add(verdict.look).view();
  }

  void write_table(const Flow& flow) {
    std::string start(RowText().add(flow.start).view().substr(0, 19));
    start[10] = ' ';
    append_aligned(line_, start, name_of(flow.key.protocol), to_string(flow.client()),
                   to_string(flow.server()), flow.packets(), flow.bytes(),
                   class_cells_[index_of(flow.verdict.class_id)]);
    if (flow.verdict.reason != Reason::kMatch)
      line_.append(" (").append(name_of(flow.verdict.reason)).append(")");
    if (flow.verdict.large) line_ += ", large";
    if (flow.tunnel != Tunnel::kNone) line_.append(", in ").append(name_of(flow.tunnel));
  }

  RowFormat format_;
  const ClassNames& names_;
  std::string model_id_;
  OutputFile& out_;
  std::vector<std::string> class_cells_;  // by id
  std::string line_;
  ClassTotals totals_{names_};
};

}  // namespace

void classify_captures(std::vector<Input> captures, const Model& model, RowFormat format,
                       OutputFile& out) {
  ClassNames names;
  const Chain chain(model, names);
  FlowWriter writer(format, names, format == RowFormat::kJson ? model_id(model) : "", out);
  Pipeline pipeline(replay_options(), writer);
  pipeline.use(&chain);
  pipeline.use(replay_memory());

  Replay replay(std::move(captures), warn);
  out.write(writer.header());
  run_pass(replay, pipeline, kMaxBurst, replay_progress("Classifying", out.is_terminal()),
           [](auto&&...) {});
  if (pipeline.counters().packets == 0) replay.throw_failures();  // nothing to replace a file with
  out.commit();
  if (isatty(STDERR_FILENO)) fmt::print(stderr, "\n{}", writer.totals().text(pipeline.counters()));
  replay.throw_failures();
}

}  // namespace flowsieve
