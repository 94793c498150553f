// A flow table, which must read the same whole and in two pieces.

#include <string>
#include <vector>

#include "models/dataset/dataset.h"
#include "models/dataset/flow_table.h"
#include "tests/fuzz/fuzzer.h"

namespace flowsieve::fuzz {
namespace {

auto rows_of(std::string_view text, std::size_t cut) {
  std::vector<std::pair<Observation, std::string>> rows;
  Dataset dataset;
  FlowTableReader reader(
      "table", {.later_looks = {16}, .rhythm = true, .label = true}, [&](const FlowRow& row) {
        require(row.observation.count <= kMaxWindowLength && row.datagrams.size() <= kMaxDatagrams);
        add_flow(dataset, row);
        rows.emplace_back(row.observation, row.label);
      });
  reader.feed(text.substr(0, cut));
  reader.feed(text.substr(cut));
  reader.finish();
  return rows;
}

}  // namespace

void run(std::span<const std::uint8_t> input) {
  require(rows_of(as_text(input), 0) == rows_of(as_text(input), input.size() * 2 / 3));
}

}  // namespace flowsieve::fuzz
