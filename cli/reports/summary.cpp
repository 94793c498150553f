#include "cli/reports/summary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "io/system/printable.h"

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

}  // namespace

void Summary::Total::add(const Flow& flow) {
  ++flows;
  traffic.packets += flow.packets();
  traffic.bytes += flow.bytes();
}

void Summary::add(const Flow& flow) {
  all_.add(flow);
  classes_[index_of(flow.verdict.class_id)].add(flow);
  if (flow.verdict.class_id == ClassId::kUnknown) unknown_[index_of(flow.verdict.reason)].add(flow);
}

std::string Summary::line(std::string_view name, const Total& total, std::size_t name_width) const {
  const double share = static_cast<double>(total.flows) /
                       static_cast<double>(std::max<std::uint64_t>(all_.flows, 1));
  return fmt::format("{:<{}} {:>9} {:>6.1f}% {:>11} {:>10}", name, name_width, total.flows,
                     100 * share, total.traffic.packets, readable_size(total.traffic.bytes));
}

std::string Summary::text(const PipelineCounters& counters) const {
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

}  // namespace flowsieve
