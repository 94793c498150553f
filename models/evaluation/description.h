#pragma once

#include <string>

#include "models/chain/model.h"

namespace flowsieve {

// What `flowsieve show` prints: the model and its certificate, in plain words.
std::string describe(const Model& model);

}  // namespace flowsieve
