// Features that the user gives one class's stage, in place of those chosen from the pool.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/chain/model.h"

namespace flowsieve {

struct StageAxes {
  std::string name;
  std::vector<Axis> axes;
};

// Reads `dns=data1*2,growth`: each feature on a log scale, times its weight. Throws BadRequest.
StageAxes parse_stage_axes(std::string_view text);

// The pool, and after it whatever else the stages read.
std::vector<std::string> with_stage_features(std::vector<std::string> pool,
                                             std::span<const StageAxes> stages);

}  // namespace flowsieve
