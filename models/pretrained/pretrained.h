#pragma once

#include <string_view>

namespace flowsieve {

// shipped.json, as it was at build time.
std::string_view shipped_model_text();

}  // namespace flowsieve
