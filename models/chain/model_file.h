// The model file: one JSON document, described in docs/model-file.md.
#pragma once

#include <string>
#include <string_view>

#include "models/chain/model.h"

namespace flowsieve {

inline constexpr int kNewestModelFormat = 3;
inline constexpr std::size_t kMaxModelBytes = std::size_t{128} << 20;

// These throw one line that names the file, the place in it and the fault. What they return is
// safe to build a Chain from.
Model read_model(const std::string& path);
Model parse_model(std::string_view text, const std::string& name);

// The model that is built into the programs.
Model shipped_model();

std::string write_model(const Model& model);

// Twelve hex digits that follow from the content, however its file is laid out. The recall is left
// out, since measuring it again makes no other model. It takes as long as writing the model, so
// keep the result.
std::string model_id(Model model);

}  // namespace flowsieve
