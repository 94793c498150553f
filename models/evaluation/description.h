#pragma once

#include <string>

#include "models/chain/model.h"

namespace flowsieve {

// What a user needs first: which classes are on, their limits, and the recall to expect.
std::string summarise(const Model& model);

// What `flowsieve show` prints: that, then the certificate, and then how the model is made.
std::string describe(const Model& model, std::string_view caveat);

}  // namespace flowsieve
