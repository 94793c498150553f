#pragma once

#include <span>

#include "cli/reports/flow_rows.h"
#include "io/capture/inputs.h"
#include "io/system/output_file.h"
#include "models/chain/model.h"

namespace flowsieve {

// Writes a verdict for each row of the tables, in order, and commits the output.
void classify_tables(std::span<const Input> tables, const Model& model, RowFormat format,
                     OutputFile& out);

}  // namespace flowsieve
