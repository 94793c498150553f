#pragma once

#include <stdexcept>
#include <string>

#include "models/chain/model.h"

namespace flowsieve {

// A place is a path of keys, such as `stages[2].bias`.
class ModelFault : public std::runtime_error {
 public:
  ModelFault(const std::string& place, const std::string& fault)
      : std::runtime_error(place + ": " + fault) {}
};

// Throws a ModelFault unless the parts of the model fit each other and this program's limits.
void check_model(const Model& model);

}  // namespace flowsieve
