#pragma once

#include <string>

#include "models/chain/model.h"

namespace flowsieve {

// The shipped model for an empty path.
Model chosen_model(const std::string& path);

void show(const std::string& path);

}  // namespace flowsieve
