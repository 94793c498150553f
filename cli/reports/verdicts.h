// The output of `classify`: a row for each flow or row of the input and, on a terminal, totals.
#pragma once

#include <span>
#include <vector>

#include "io/capture/inputs.h"
#include "io/system/output_file.h"
#include "models/chain/model.h"

namespace flowsieve {

enum class RowFormat : std::uint8_t { kTable, kJson, kCsv };

inline constexpr std::array kRowFormats{
    Named{RowFormat::kTable, "table", "Aligned columns, for reading"},
    Named{RowFormat::kJson, "json", "A flow event a line"},
    Named{RowFormat::kCsv, "csv", "A header and a row a flow"},
};
static_assert(in_enum_order(kRowFormats));

// Both commit the output.
void classify_captures(std::vector<Input> captures, const Model& model, RowFormat format,
                       OutputFile& out);
void classify_tables(std::span<const Input> tables, const Model& model, RowFormat format,
                     OutputFile& out);

}  // namespace flowsieve
