// The forms in which `classify` writes flows.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/flow/flow.h"
#include "models/chain/class_names.h"

namespace flowsieve {

enum class RowFormat : std::uint8_t { kTable, kJson, kCsv };

inline constexpr std::array kRowFormats{
    Named{RowFormat::kTable, "table", "Aligned columns, for reading"},
    Named{RowFormat::kJson, "json", "A flow event a line"},
    Named{RowFormat::kCsv, "csv", "A header and a row a flow"},
};
static_assert(in_enum_order(kRowFormats));

class FlowRows {
 public:
  FlowRows(RowFormat format, const ClassNames& names, std::string model_id);

  std::string header() const;

  // Valid until the next call.
  std::string_view row(const Flow& flow, EndReason end);

 private:
  void write_csv(const Flow& flow);
  void write_table(const Flow& flow);

  RowFormat format_;
  const ClassNames& names_;
  std::string model_id_;
  std::vector<std::string> class_cells_;  // by id
  std::string line_;
};

}  // namespace flowsieve
