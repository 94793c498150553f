#include "cli/reports/flow_rows.h"

#include <fmt/compile.h>

#include "io/events/csv_cell.h"
#include "io/events/eve.h"
#include "io/events/flow_text.h"
#include "io/system/printable.h"

namespace flowsieve {
namespace {

template <typename... Cells>
void append_aligned(std::string& line, const Cells&... cells) {
  fmt::format_to(std::back_inserter(line),
                 FMT_COMPILE("{:<19}  {:<5} {:<21} {:<21} {:>7} {:>9}  {}"), cells...);
}

}  // namespace

FlowRows::FlowRows(RowFormat format, const ClassNames& names, std::string model_id)
    : format_(format), names_(names), model_id_(std::move(model_id)), class_cells_(names.size()) {
  for (std::size_t id = 0; id < names.size(); ++id) {
    const std::string& name = names.name(static_cast<ClassId>(id));
    if (format == RowFormat::kCsv) {
      append_csv_cell(class_cells_[id], name);
    } else {
      class_cells_[id] = printable(name);
    }
  }
}

std::string FlowRows::header() const {
  if (format_ == RowFormat::kJson) return "";
  if (format_ == RowFormat::kCsv)
    return fmt::format("start,{},class,reason,score,large,tunnel\n", kFlowColumns);
  std::string line;
  append_aligned(line, "START (UTC)", "PROTO", "CLIENT", "SERVER", "PACKETS", "BYTES", "CLASS\n");
  return line;
}

std::string_view FlowRows::row(const Flow& flow, EndReason end) {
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
  return line_ += '\n';
}

void FlowRows::write_csv(const Flow& flow) {
  const Verdict& verdict = flow.verdict;
  RowText row;
  add_flow_columns(row.add(RowText::Seconds{flow.start}, ','), flow);
  line_ += row.add(',').view();
  line_ += class_cells_[index_of(verdict.class_id)];
  line_ += RowText()
               .add(',', name_of(verdict.reason), ',', verdict.score, verdict.large ? ",1," : ",0,",
                    name_of(flow.tunnel))
               .view();
}

void FlowRows::write_table(const Flow& flow) {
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

}  // namespace flowsieve
